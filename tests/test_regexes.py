import copy
import gc
import pkgutil
import re
from importlib import import_module

import pytest

from otel_agentfail import facts, readers, regexes


def test_a_pattern_is_compiled_only_when_it_is_used():
    broken = regexes.regex("(")
    with pytest.raises(re.error):
        broken.search("a")


def test_a_pattern_keeps_its_flags():
    assert regexes.regex("^b", re.MULTILINE).findall("a\nb") == ["b"]


def test_a_pattern_can_be_copied():
    assert copy.copy(regexes.regex("a+")).findall("baab") == ["aa"]


def test_every_pattern_compiles():
    """Importing a module does not show a mistake in one."""
    for package in (facts, readers):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    gc.unfreeze()  # A command that ran in this process hides older objects from `get_objects`.
    kind = type(regexes.regex(""))
    patterns = [each for each in gc.get_objects() if type(each) is kind and each.pattern != "("]
    assert len([re.compile(each.pattern, each.flags) for each in patterns]) > 500
