"""The fuzzers' targets, with the same hundred inputs each time."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.hostile import targets


@pytest.mark.parametrize("target", [targets.transcript, targets.shell, targets.rule_file])
@settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
@given(random=st.randoms(use_true_random=True))
def test_it_holds_for_any_input(tmp_path, target, random):
    target(random.randrange, tmp_path)
