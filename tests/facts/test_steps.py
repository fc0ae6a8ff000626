import tracemalloc

import pytest

from otel_agentfail.facts.steps import Steps
from otel_agentfail.model import Call, Message, Session, Turn
from otel_agentfail.settings.project import Config
from tests.transcripts import Transcript, read


def test_no_two_steps_of_a_session_share_a_span_id(tmp_path):
    t = Transcript().user("Run it.").bash("ls")
    for _ in range(2):  # Two interjections at one instant are told apart by nothing, if a third lies between.
        for seconds in (0, 1, -1):
            t.add("attachment", seconds, attachment={"type": "queued_command", "prompt": "And the docs."})
            t.assistant(
                {"type": "tool_use", "id": (call := t.new_id("toolu")), "name": "Bash", "input": {}},
                seconds=0,
            )
            t.result(call, seconds=0)
    steps, _ = read(t.say("All tests pass.").save(tmp_path))
    assert sum(step.kind == "message" for step in steps) > 3
    assert len({step.span_id for step in steps}) == len(steps)


@pytest.mark.parametrize("workspace", ["/app", ""])
def test_events_give_the_same_steps_together_as_one_by_one(workspace):
    turn = Turn(key="turn", reason="completed", start=1, end=99)
    commands = {
        "cat > verify_fix.py <<'END'\nimport shop\nEND": "",
        "python verify_fix.py": "ok",
        "pytest tests/test_cart.py > log.txt; grep -r total src": "",
        "tail log.txt": "FAILED tests/test_cart.py::test_total\n1 failed in 0.1s",
        "python verify_fix.py && git push": "",
    }
    events = [
        Call(tool="Bash", key=command, turn=turn, kind="shell", command=command, cwd="/app", status="ok",
             exit_code=0, output=output, start=time, end=time)
        for time, (command, output) in enumerate(commands.items(), 2)
    ]  # fmt: skip
    events += [Message(key="said", turn=turn, text="All tests pass.", closing=True, end=50), turn]

    def facts():
        return Steps(Session(agent="test", id="s", workspace=workspace, written=1), Config())

    together = list(facts().of_all(events))
    assert together == list(map(facts().of, events))
    assert [action["check.verdict"] for action in together[3].actions if "check.verdict" in action] == [
        "fail"
    ]
    assert "contradicted" in [action.get("claim.support") for action in together[-1].actions]


@pytest.mark.parametrize(
    "command",
    [
        f"A={'x' * 1000}; B=$A$A$A$A; ls {'$B$B ' * 100}",
        "for a in 1 2 3 4 5 6 7 8; do for b in 1 2 3 4 5 6 7 8; do ls; ls; ls; ls; done; done",
        "echo more >> notes.txt",
    ],
    ids=["variables", "loops", "edits of a large file"],
)
def test_short_calls_that_stand_for_much_are_not_all_held_at_once(command):
    turn = Turn(key="turn")
    commands = [f"cat > notes.txt <<'END'\n{'x' * 500_000}\nEND", *[command] * 150]
    calls = [
        Call(tool="Bash", key=str(key), turn=turn, kind="shell", command=each, cwd="/app", status="ok")
        for key, each in enumerate(commands)
    ]
    facts = Steps(Session(agent="test", id="s", workspace="/app"), Config(details=()))
    tracemalloc.start()
    try:
        assert len(list(facts.of_all(calls))) == len(calls)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000
