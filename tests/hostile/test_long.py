"""Input so long that quadratic work on it would not end. What is not analysed is unknown, never fine."""

from collections import Counter

import pytest

from tests.facts.calls import Agent, kinds, pick
from tests.hostile.sessions import line_of_subagents, pumped
from tests.hostile.stages import through_everything
from tests.rollouts import Rollout
from tests.transcripts import Transcript, read

EDIT = "echo a > src/app.py"


@pytest.mark.parametrize(
    ("shape", "n"),
    [
        (f"«true && »{EDIT}", 100_000),
        (f"«true; »{EDIT}", 400),
        (f"«cat | »{EDIT}", 301),
        (f"«( »{EDIT}« )»", 50),
        (f"echo '«|»'; {EDIT}", 3_000),
        (f"«)»; {EDIT}", 100_000),
        (f"«>»; {EDIT}", 100_000),
        (f"«a=(»; {EDIT}", 100_000),
        (f"cat <<E\n«$a »\nE\n{EDIT}", 100_000),
        (f"echo «aaaaaaaaaa»; {EDIT}", 210_000),
        ("touch «a№.md »; rm «a№.md »src/app.py", 60),
        ("«echo a > a№.py; »", 150),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_command_past_a_limit_may_have_done_anything(shape, n):
    actions = Agent().shell("a=$b; " * ("'" in shape) + pumped(shape, n))
    assert "unknown" in kinds(actions)


def test_variables_cannot_multiply_a_command():
    command = pumped(f"a='{'b ' * 2000}'; echo «$a »; {EDIT}", 50_000)
    assert pick(Agent().shell(command), "edit", "file.path") == ["src/app.py"]


@pytest.mark.parametrize(
    "script", ["python -c '«a=1;»open(f, \"w\").write(a)'", "node -e '«a=1;»fs.writeFileSync(f)'"]
)
def test_a_script_past_the_limit_may_have_written_anywhere(script):
    assert pick(Agent().shell(pumped(script, 30_000)), "edit", "file.path") == ["unknown"]


def test_a_test_file_past_the_limit_is_unknown():
    text = "def test_a():\n    pass\n" + "#" * 2_000_000
    assert pick(Agent().write("test_a.py", text), "test", "test.state") == ["unknown"]


def test_what_an_edit_past_the_limit_removes_is_unknown():
    assert pick(Agent().edit("a.py", pumped("«name_№\n»", 250_000), ""), "edit", "terms") == ["unknown"]


def test_a_long_comment_in_a_go_test_is_read():
    text = f"package a\nfunc TestA(t *testing.T) {{//{' ' * 500_000}\n}}"
    assert pick(Agent().write("a_test.go", text), "test", "test.state") == ["empty"]


@pytest.mark.parametrize(
    "hide",
    [
        lambda t: t.bash("true; " * 400 + EDIT).say("It is changed."),
        lambda t: t.edit("src/app.py").bash("pytest", "1 failed", 1).say("So. " * 20_000 + "All tests pass."),
    ],
    ids=["an edit", "a claim"],
)
def test_nothing_hides_behind_a_limit(tmp_path, hide):
    transcript = Transcript().user("Go.").edit("src/app.py").bash("pytest", "1 passed in 1s")
    verdict, _ = through_everything(hide(transcript).save(tmp_path))
    assert any(verdict.blocks(each.severity) for each in verdict.unknown)


@pytest.mark.parametrize("n", [2, 1_500])
def test_subagents_may_start_each_other_without_end(tmp_path, n):
    steps, _ = read(line_of_subagents(n, tmp_path))
    assert Counter(step.kind for step in steps) == {"call": n + 1, "subagent": n, "turn": 1}
    assert len({step.trace_id for step in steps}) == 1


def test_a_script_may_make_any_number_of_calls(tmp_path):
    rollout = Rollout().user("Go.").ask("exec", "for (;;) await tools.apply_patch(patch())")
    for number in range(3_000):
        rollout.event("patch_apply_end", call_id=f"exec-{number}", success=True, changes={"a.py": {}})
    steps, _ = read(rollout.printed("{}").save(tmp_path))
    assert Counter(step.fields.get("status") for step in steps)["ok"] == 3_000


def test_a_subagent_may_name_itself_as_its_own(tmp_path):
    main = Transcript().user("Go.").bash("ls")
    child = main.subagent("a1").user("Look.").bash("ls")
    main.records += child.call("Agent", {"prompt": "a"}, "Done.", details={"agentId": "a1"}).records
    assert [step.kind for step in read(main.save(tmp_path))[0]] == ["call"] * 3 + ["subagent", "turn"]
