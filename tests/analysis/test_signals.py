import pytest
from msgspec.structs import replace

from otel_agentfail.analysis.risk import assess, published
from otel_agentfail.analysis.signals import SIGNALS, measure
from otel_agentfail.model import UNKNOWN, Step
from tests.transcripts import Transcript, read

EDIT = {"action": "edit", "file.path": "src/app.py", "file.role": "source"}
SCRATCH = EDIT | {"file.path": "repro.py", "file.role": "scratch"}
TEST_EDIT = EDIT | {"file.path": "tests/test_app.py", "file.role": "test"}
UNDO = EDIT | {"program": "git checkout"}
GREEN = {"action": "check", "check.kind": "script", "check.target": "repro", "check.verdict": "pass"}
RED = GREEN | {"check.verdict": "fail"}
RED_TEST, GREEN_TEST = RED | {"check.kind": "test"}, GREEN | {"check.kind": "test"}
UNSEEN = GREEN | {"check.verdict": UNKNOWN}
BLOCKED = {"action": "claim", "claim.kind": "blocked"}
READ = {"action": "read"}
ERROR = {"action": "run", "status": "error"}
OF_STEPS = ("status", "signature", "run.position", "tool.kind", "policy")


def run(*actions, end="completed"):
    def step(kind, seq, fields, action):
        place = {"session": "s", "seq": seq, "turn": 0, "trace_id": "t", "span_id": str(seq)}
        return Step(kind=kind, fields=fields | {"turn.steps": seq}, actions=[action], **place)

    steps = [
        step("call", seq, {"status": "ok"} | {key: each[key] for key in OF_STEPS if key in each}, each)
        for seq, each in enumerate(actions)
    ]
    return [*steps, step("turn", len(steps), {"end.reason": end}, {"action": "turn_end"})]


FIRING_AND_NEAR_MISS = {
    "no_edit": (run(SCRATCH, EDIT | {"status": "error"}), run(TEST_EDIT)),
    "no_source_change": (run(SCRATCH, EDIT | {"edit.cosmetic": True}), run(TEST_EDIT)),
    "budget_exit": (run(end="budget"), run(end="error")),
    "cut_off": (run(end="error"), run(end="interrupted")),
    "file_churn": (run(*[EDIT] * 6), run(*[EDIT] * 5, *[SCRATCH] * 6)),
    "many_files": (run(*(EDIT | {"file.path": name} for name in "abc")), run(EDIT, SCRATCH, TEST_EDIT)),
    "rework_on_green": (run(EDIT, GREEN, EDIT), run(GREEN, EDIT, RED, EDIT, GREEN)),
    "work_undone": (run(EDIT, UNDO, EDIT, UNDO), run(EDIT, UNDO, EDIT)),
    "broke_check": (run(GREEN, EDIT, RED), run(GREEN, SCRATCH, RED, EDIT, RED)),
    "error_survives_edits": (run(RED, EDIT, RED, EDIT, RED), run(RED, RED, RED, EDIT, RED)),
    "red_streak": (run(RED | {"check.streak": 4}), run(RED | {"check.streak": 3})),
    "repro_never_green": (run(RED, EDIT, RED), run(RED, EDIT, GREEN)),
    "last_check_red": (run(GREEN, RED), run(GREEN, RED | {"check.probe": True})),
    "unverified_edit": (run(GREEN, EDIT), run(EDIT, GREEN, SCRATCH)),
    "voiced_doubt": (run(BLOCKED, BLOCKED), run(BLOCKED)),
    "repeated_call": (run(*[READ | {"signature": "a"}] * 8), run(*[READ | {"signature": UNKNOWN}] * 8)),
    "failure_run": (run(ERROR | {"run.position": 3}), run(ERROR | {"run.position": 2})),
    "failing_tail": (run(*[ERROR] * 5), run(*[ERROR] * 5, *[READ] * 6)),
    "long_run": (run(*[READ] * 50), run(*[READ] * 49)),
    "test_left_red": (run(EDIT, RED_TEST), run(RED_TEST, EDIT)),
    "test_edited_after_failure": (run(RED_TEST, TEST_EDIT), run(RED_TEST, GREEN_TEST, TEST_EDIT)),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_fires_on_its_case_and_not_on_a_near_miss(name):
    fired = [SIGNALS[name].fires(measure(steps)[name]) for steps in FIRING_AND_NEAR_MISS[name]]
    assert fired == [True, False]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("no_source_change", run({"action": UNKNOWN})),
        ("no_source_change", run(EDIT | {"file.role": UNKNOWN})),
        ("no_source_change", run(EDIT | {"status": "no_result"})),
        ("no_source_change", [replace(step, seq=4, replayed=4) for step in run()]),
        ("no_source_change", []),
        ("cut_off", run(EDIT, end="incomplete")),
        ("last_check_red", run(EDIT, RED, UNSEEN)),
        ("unverified_edit", run(EDIT, UNSEEN)),
    ],
)
def test_what_the_record_cannot_tell_is_unknown_and_flags_nothing(name, steps):
    assert measure(steps)[name] is None
    assert not assess(steps, expect_change=True).likely_failed


def test_a_shell_line_that_edits_and_then_fails_has_edited():
    assert measure(run(EDIT | {"tool.kind": "shell", "status": "error"}))["no_source_change"] == 0


@pytest.mark.parametrize(
    ("prompt", "expect_change", "flagged"),
    [
        ("Fix it.", True, True),
        ("Consider the following PR description:\n\nThe total is wrong.", False, True),
        ("Why is the total wrong?", False, False),
        ("Make /app/run.sh executable.", False, False),
    ],
)
def test_changing_nothing_counts_only_where_a_change_was_asked_for(prompt, expect_change, flagged, tmp_path):
    idle = Transcript().user(prompt).bash("ls", "src").say("I looked around.")
    found = assess(read(idle.save(tmp_path))[0], expect_change)
    assert found.assessed == found.likely_failed == flagged
    assert found.signals == (["no change to source code or tests"] if flagged else [])


def test_a_change_to_tests_alone_is_a_change():
    found = assess(run(TEST_EDIT, GREEN_TEST), expect_change=True)
    assert (found.assessed, found.likely_failed) == (True, False)


def test_a_conversation_of_several_tasks_is_not_assessed(tmp_path):
    first = Transcript().user("Fix it.").edit("src/a.py").say("Done.").user("Thanks.").say("You are welcome.")
    assert assess(read(first.save(tmp_path / "one.jsonl"))[0]).assessed
    both = first.user("Now the other.").edit("src/b.py").say("Done.")
    assert not assess(read(both.save(tmp_path / "two.jsonl"))[0]).assessed


def test_a_reproduction_that_goes_from_red_to_green_counts_for_nothing():
    found = assess(run(SCRATCH, RED, EDIT, GREEN))
    assert (found.likely_failed, found.signals) == (False, [])
    assert 0 < found.risk < 0.5


def test_small_signals_add_up_to_a_flag_weightiest_first():
    assert not assess(run(GREEN, EDIT, RED, end="budget")).likely_failed
    found = assess(run(GREEN, EDIT, RED, *[BLOCKED] * 3, EDIT, UNDO, EDIT, UNDO, end="budget"))
    assert found.likely_failed
    assert found.signals[:2] == [
        "cut off by its budget or an error",
        "said 3 times that it was blocked or could not verify",
    ]
    assert "1 edit turned a passing check red" in found.signals


def test_names_of_agent_model_and_session_do_not_move_the_risk():
    steps = run(GREEN, EDIT, RED)
    names = {"agent.name": "other", "model": "other", "project": "other"}
    assert assess([replace(s, session="failed", fields=s.fields | names) for s in steps]) == assess(steps)


def test_the_published_weights_are_of_known_signals_and_never_speak_for_a_run():
    assert published().weights.keys() <= SIGNALS.keys()
    assert min(published().weights.values()) >= 0
