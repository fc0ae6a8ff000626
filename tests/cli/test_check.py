import pytest

from tests.running import EXAMPLE, agentfail, report
from tests.stories.messages import chat_as_text_in_a_row
from tests.transcripts import Transcript, unverified

NO_PUSH = "id: no-push\nseverity: warning\nwhen: {program: git push, status: ok}\n"


def test_a_finding_fails_the_gate_and_points_at_the_transcripts_lines(tmp_path):
    t = unverified()
    path = t.save(tmp_path)
    found = report("check", path)
    (finding,) = found["findings"]
    assert (found["passed"], agentfail("check", path).returncode) == (False, 1)
    assert (finding["rule"], finding["severity"]) == ("edit-after-last-passing-check", "error")
    assert (finding["source"], finding["line"], finding["session"]) == (str(path), 4, t.session)
    assert finding["call_id"] == t.records[3]["message"]["content"][0]["id"]
    assert [evidence["line"] for evidence in finding["evidence"]] == [2, 4, 6]


def test_a_result_without_its_call_may_have_been_an_edit(tmp_path):
    t = unverified().bash("pytest", "3 passed in 1s")
    for _ in range(3):
        t.result(t.new_id("toolu_"), "Done.", error=True)
    found = report("check", t.say("That is all.").save(tmp_path))
    assert found["findings"] == []
    assert "edit-after-last-passing-check" in {each["rule"] for each in found["unknown"]}


def test_a_verified_change_passes(tmp_path):
    done = agentfail("check", unverified().bash("pytest", "3 passed in 1s").save(tmp_path), "--strict")
    assert (done.returncode, done.stdout.split(":")[0]) == (0, "Passed")


def test_the_example_shows_the_green_failures():
    expected = {"edit-after-last-passing-check", "test-without-assertions", "empty-search-as-absence"}
    assert expected <= {finding["rule"] for finding in report("check", EXAMPLE)["findings"]}


def test_unknown_is_reported_and_fails_only_a_strict_gate(tmp_path):
    path = unverified().bash("pytest | grep -c xyz; true", "0").save(tmp_path)
    found = report("check", path)
    assert found["findings"] == []
    assert "edit-after-last-passing-check" in {each["rule"] for each in found["unknown"]}
    assert "with gaps" in agentfail("check", path).stdout
    assert [agentfail("check", path, *flags).returncode for flags in ([], ["--strict"])] == [0, 2]


def test_a_damaged_line_fails_a_strict_gate(tmp_path):
    path = Transcript().user("hi").bash("ls").save(tmp_path)
    path.write_bytes(path.read_bytes() + b'{"type": "us')
    assert [agentfail("check", path, *flags).returncode for flags in ([], ["--strict"])] == [0, 2]


def test_own_rules_fail_the_gate_from_the_chosen_severity(tmp_path):
    (tmp_path / "rule.yaml").write_text(NO_PUSH)
    arguments = "check", EXAMPLE, "--rules", tmp_path / "rule.yaml", "--no-builtin"
    assert [finding["rule"] for finding in report(*arguments)["findings"]] == ["no-push"]
    assert [agentfail(*arguments, "--fail-on", level).returncode for level in ("error", "warning")] == [0, 1]


def test_the_config_above_the_working_folder_applies(tmp_path):
    (tmp_path / "agentfail.yaml").write_text("rules: {edit-after-last-passing-check: off}\n")
    path = unverified().save(tmp_path / "deep")
    assert agentfail("check", path, cwd=path.parent).returncode == 0


def test_a_rule_can_read_resource_attributes(tmp_path):
    (tmp_path / "r.yaml").write_text("id: r\nwhen: {action: turn_end, attributes.team: pay}\n")
    arguments = "check", EXAMPLE, "--rules", tmp_path / "r.yaml", "--no-builtin"
    codes = [
        agentfail(*arguments, env={"OTEL_RESOURCE_ATTRIBUTES": f"team={t}"}).returncode for t in ("pay", "x")
    ]
    assert codes == [1, 0]


@pytest.mark.parametrize("content", ["", "hello\n", '{"a": 1}\n', '{"type": "summary", "leafUuid": "x"}\n'])
def test_a_gate_that_recognised_nothing_exits_2(tmp_path, content):
    (tmp_path / "t.jsonl").write_text(content)
    done = agentfail("check", tmp_path)
    assert (done.returncode, done.stdout, "Recognised no agent session" in done.stderr) == (2, "", True)


def test_a_bad_rule_exits_2_with_its_place(tmp_path):
    (tmp_path / "rule.yaml").write_text("id: x\nwhen: {acton: edit}\n")
    done = agentfail("check", EXAMPLE, "--rules", tmp_path / "rule.yaml")
    assert (done.returncode, "rule.yaml:2:8" in done.stderr, "action" in done.stderr) == (2, True, True)


def test_other_files_in_a_folder_do_not_fail_a_strict_gate_but_a_ruined_transcript_does(tmp_path):
    Transcript().user("hi").bash("ls").save(tmp_path)
    (tmp_path / "notes.md").write_text("# Notes")
    assert agentfail("check", tmp_path, "--strict").returncode == 0
    (tmp_path / "run.jsonl").write_text("502 Bad Gateway")
    assert agentfail("check", tmp_path, "--strict").returncode == 2


def test_a_run_that_is_one_line_is_cited_by_its_calls(tmp_path):
    printed = agentfail("check", chat_as_text_in_a_row(tmp_path)).stdout
    assert "call 2     edited src/app.py" in printed
    assert "after 3    the turn ended" in printed
    assert "line 1" not in printed
