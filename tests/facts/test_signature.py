import pytest

from otel_agentfail.facts.signature import failure_signature
from otel_agentfail.model import Call

OUTPUT = "FAIL a in 0.31s\nFAIL b at 0x7f3a9c10, see /tmp/run-kq/log"


def failure(timed_out=False, **fields):
    call = Call(**{"tool": "t", "cwd": "/repo", "output": OUTPUT} | fields)
    return failure_signature(call, timed_out=timed_out)


@pytest.mark.parametrize(
    ("fields", "same"),
    [
        ({"output": "FAIL b at 0x7f3b0000, see /tmp/run-zx/log\nFAIL a in 12.5s\n"}, True),
        ({"arguments": {"sandbox_permissions": "use_default", "timeout": 9}}, True),
        ({"output": OUTPUT.replace("FAIL a", "FAIL c")}, False),
        ({"cwd": "/repo/web"}, False),
        ({"arguments": {"sandbox_permissions": "require_escalated"}}, False),
        ({"arguments": {"dangerouslyDisableSandbox": True}}, False),
    ],
)
def test_a_failure_is_the_same_if_its_words_folder_and_sandbox_are(fields, same):
    assert (failure(**fields) == failure()) == same


def test_more_time_is_a_change_after_a_timeout():
    assert failure(True, arguments={"timeout": 60}) != failure(True, arguments={"timeout": 600})
