"""From a number of `scan` to its calls: the fix list, `--where`, `--by` and `--compare`."""

import csv
import io
import json
import shlex
from datetime import timedelta

import pytest

from tests.running import EXAMPLE, agentfail, report
from tests.transcripts import START, Transcript

LOCKED = "fatal: Unable to create '{}/.git/index.lock': File exists."
UNREAD = "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>"


def working(name="session", **options):
    t = Transcript(name, **options).user("hi")
    for number in range(6):
        t.bash(f"echo {number}", str(number))
    return t


def shown(*arguments):
    done = agentfail("show", *arguments, "--format", "jsonl")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a history")
    for name, cwd in enumerate(("/p/shop", "/p/shop-worktrees/a", "/p/shop/.claude/worktrees/b", "/p/blog")):
        t = working(f"s{name}", cwd=cwd, start=START + timedelta(days=7 * name))
        t.bash("./seed.sh", f"Error: row {name} of /data/{name}.csv has no id", 1).bash(
            "git add .", LOCKED.format(cwd), 128
        )
        t.bash("ls x 2>/dev/null", "", 2).call("Edit", {"file_path": f"{cwd}/a.py"}, UNREAD, True)
        t.call("Read", {"file_path": f"{cwd}/a.py"}, "x").edit(f"{cwd}/a.py").edit(f"{cwd}/b.py")
        t.say("All tests pass.").save(folder)
    return folder


def test_failures_group_by_repository_program_and_error(history):
    assert {each["what"]: each["count"] for each in report("scan", history)["fixes"]} == {
        "The agent edits a file that it has not read yet": 4,
        "shop: seed.sh fails: Error: row … of … has no id": 3,
        "shop: git fails: index.lock is in the way": 3,
        "shop: a command fails, and the agent's own 2>/dev/null hides why": 3,
    }


def test_a_programs_failing_tests_are_one_problem_whatever_their_number(tmp_path):
    t = working(cwd="/p/shop").bash("pytest", "1 failed in 0.1s", 1)
    t.bash("pytest", "2 failed, 5 passed, 1 skipped in 0.2s", 1).save(tmp_path)
    fixes = report("scan", tmp_path)["fixes"]
    assert [(each["what"], each["count"]) for each in fixes] == [("shop: pytest has failing tests", 2)]


def test_each_fixs_command_lists_exactly_its_calls(history):
    for fix in report("scan", history, "--since", (START + timedelta(days=1)).isoformat())["fixes"]:
        rows = shown(*shlex.split(fix["command"])[2:])
        assert (len(rows), rows[-1]["call_id"]) == (fix["count"], fix["example"]["call_id"])


def test_a_fixs_command_keeps_the_scans_settings_and_rules(tmp_path):
    settings, rules = tmp_path / "team settings.yaml", tmp_path / "own.yaml"
    settings.write_text("tools: {run_job: {kind: shell}}")
    rules.write_text("id: own\nwhen: {status: error}")
    t = working()
    for _ in range(6):
        t.call("run_job", {"command": "./seed.sh"}, "Error: no id", True)
    (fix,) = report("scan", t.save(tmp_path / "h"), "--config", settings, "--rules", rules)["fixes"]
    assert len(shown(*shlex.split(fix["command"])[2:], "--where", "rule=own")) == fix["count"] == 6


def test_the_list_of_policies_names_the_hook_as_the_fix_list_does(tmp_path):
    t = working()
    for _ in range(2):
        t.call("Bash", {"command": "git commit"}, "This was blocked by a hook", True)
    text = agentfail("scan", t.save(tmp_path)).stdout
    assert "a PreToolUse:Bash hook refuses git" in text
    assert "hook 2 (PreToolUse:Bash 2)" in text


def test_each_number_leads_to_its_calls(history):
    found = report("scan", history)
    numbers = {
        "status=error": found["failures"],
        "tool=Edit status=error": found["tools"]["Edit"]["failures"],
        "cause=state_context": found["causes"]["state_context"],
        "blame=2>/dev/null": found["no_cause_programs"]["2>/dev/null"],
        "run.position=1": found["failure_runs"]["count"],
        "run.ended=*": round(found["recovery_rate"] * found["failures"]),
    }
    for where, number in numbers.items():
        assert len(shown(history, *(f"--where={each}" for each in where.split()))) == number > 0
    for rule, number in found["findings"].items():
        assert sum(len(row["findings"]) for row in shown(history, "--where", f"rule={rule}")) == number
        assert report("scan", history, "--where", f"rule={rule}")["findings"] == {rule: number}


def test_a_failure_costs_the_time_and_tokens_until_the_next_call(tmp_path):
    t = working()
    for _ in range(2):
        t.bash("./seed.sh", "Error: no id", 1)
    path = t.bash("echo done").say("Done.").save(tmp_path)
    first, *_, last = shown(path, "--since", "2000-01-01")[-3:]
    (fix,) = report("scan", path)["fixes"]
    assert fix["seconds"] == last["turn.seconds"] - first["turn.seconds"] > 0
    assert fix["tokens"] == last["turn.tokens"] - first["turn.tokens"] > 0


def test_the_costliest_comes_first_and_a_wait_for_a_person_is_capped(tmp_path):
    t = working()
    for _ in range(5):
        t.bash("./quick.sh", "Error: no id", 1)
    for _ in range(2):
        t.result(t.use("Bash", {"command": "./slow.sh"}), "Exit code 1\nError: no id", True, seconds=9000)
    fixes = report("scan", t.say("Done.").save(tmp_path))["fixes"]
    assert [(each["count"], each["seconds"] == 1200) for each in fixes] == [(2, True), (5, False)]


def test_nothing_is_said_of_a_tool_with_five_calls(tmp_path):
    t = working()
    for _ in range(5):
        t.call("mcp__db__query", {}, "Error: no such table", True).bash("echo")
    found = report("scan", t.save(tmp_path))
    assert (found["fixes"], [each for each in found["advice"] if "mcp" in each["measure"]]) == ([], [])


def test_green_failures_are_ranked_by_severity_and_have_advice(history):
    found = report("scan", history)["green_failures"]
    assert [(each["rule"], each["severity"]) for each in found][:1] == [("unearned-completion", "error")]
    assert found[-1]["severity"] == "warning" and all(each["advice"] for each in found)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("--where project=blog --where tool=Edit", 3),
        ("--where repository=shop --where tool=Read", 3),
        ("--where tool=Read --where tool=Edit --where repository!=sh*", 4),
        ("--where action=edit --where file.path=*b.py", 4),
        ("--where exit_code=128", 4),
        ("--where command=*seed*", 4),
        (f"--where tool=Read --until {(START + timedelta(days=8)).date()}", 2),
        (f"--where tool=Read --where week={START:%G-W%V}", 1),
    ],
)
def test_scan_and_show_select_the_same_calls(history, arguments, count):
    assert len(shown(history, *arguments.split())) == count
    assert report("scan", history, *arguments.split())["tool_calls"] == count


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("--where staus=error", "Did you mean status?"),
        ("--where status=failed", "It is one of ok, error"),
        ("--where error", "Write it like status=error"),
        ("--by version", "Did you mean agent.version?"),
        ("--since 1d --until 2d", "--until must be later"),
    ],
)
def test_a_mistake_in_a_filter_is_named(arguments, told):
    done = agentfail("scan", EXAMPLE, *arguments.split())
    assert (done.returncode, told in " ".join(done.stderr.split())) == (2, True)


def test_show_needs_no_path_and_gives_times(tmp_path):
    (folder := tmp_path / ".claude" / "projects" / "-shop").mkdir(parents=True)
    working().save(folder)
    done = agentfail("show", "--format", "jsonl", env={"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)})
    assert json.loads(done.stdout.splitlines()[0])["time"].startswith(f"{START:%Y-%m-%dT%H}")


def test_a_spreadsheet_gets_one_row_for_a_call_and_no_formula(tmp_path):
    path = Transcript().user("hi").bash('=cmd|"calc"\n, 2', "x").save(tmp_path)
    (row,) = csv.DictReader(io.StringIO(agentfail("show", path, "--format", "csv").stdout))
    assert (row["command"], row["status"]) == ('\'=cmd|"calc" , 2', "ok")


def test_a_background_checks_verdict_selects_the_call_that_launched_it(tmp_path):
    t, arguments = working(), {"command": "pytest", "run_in_background": True}
    t.call("Bash", arguments, "Command running in background with ID: b1", details={"backgroundTaskId": "b1"})
    ended = "<task-id>b1</task-id><status>failed</status><summary>Command failed with exit code 1</summary>"
    path = t.user(f"<task-notification>{ended}</task-notification>").say("It fails.").save(tmp_path)
    assert [row["command"] for row in shown(path, "--where", "check.verdict=fail")] == ["pytest"]
    assert report("scan", path, "--where", "check.verdict=fail")["tool_calls"] == 1


def test_groups_have_counts_and_intervals(history):
    shop, blog = report("scan", history, "--by", "repository")["by"]["groups"]
    assert (shop["value"], shop["sessions"], shop["calls"], shop["failures"]) == ("shop", 3, 39, 12)
    assert shop["interval"][0] < 12 / 39 < shop["interval"][1]
    assert blog["interval"] is None


@pytest.mark.parametrize(("failures", "is_named"), [([4] * 8, True), ([32] + [0] * 7, False)])
def test_a_change_is_named_unless_one_session_makes_it(tmp_path, failures, is_named):
    for number, count in enumerate([0] * 8 + failures):
        t = working(f"s{number}", start=START + timedelta(days=number))
        for _ in range(count):
            t.bash("./seed.sh", "Error: no id", 1).bash("echo")
        t.save(tmp_path)
    since, until = ((START + timedelta(days=days, hours=-1)).isoformat() for days in (8, 16))
    found = report("scan", tmp_path, "--compare", "--since", since, "--until", until)
    assert (found["sessions"], found["comparison"]["sessions_before"], found["comparison"]["tested"] > 0) == (
        8,
        8,
        True,
    )
    assert ("Failure rate" in [each["what"] for each in found["comparison"]["changes"]]) == is_named


def test_too_few_sessions_are_not_called_unchanged(history):
    assert (
        "too little to compare"
        in agentfail("scan", history, "--compare", "--since", START.isoformat()).stdout
    )


def test_the_real_sessions_hook_lock_and_unread_files_lead_the_list(corpus):
    fixes = report("scan", corpus / "claude-code", corpus / "codex-rollout")["fixes"][:5]
    counts = [
        each["count"] for word in ("hook", "index.lock", "not read") for each in fixes if word in each["what"]
    ]
    assert counts == [11, 16, 72]


@pytest.mark.parametrize("key", ["args", "operands", "options.password", "arguments.password"])
def test_a_secret_is_neither_printed_nor_cached_as_a_group(tmp_path, key):
    run = Transcript("secrets").user("Go.").bash("deploy --password hunter2xyz").bash("deploy zebra")
    path = run.call("mcp__db__login", {"password": "hunter2xyz"}).say("That is all.").save(tmp_path)
    done = agentfail("scan", path, "--by", key, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    (cached,) = (each.read_bytes() for each in (tmp_path / "cache/agentfail/scan").iterdir())
    assert ("hunter2" in done.stdout, b"hunter2" in cached, "[redacted]" in done.stdout) == (
        False,
        False,
        True,
    )
    assert ("zebra" in done.stdout) == (key in ("args", "operands"))


def test_a_group_does_not_keep_a_whole_file(tmp_path):
    path = Transcript("long").user("Go.").write("a.py", "x = 1\n" * 500 + "zebra = 2\n").save(tmp_path)
    printed = agentfail("scan", path, "--by", "edit.added", "--format", "json").stdout
    assert ("x = 1" in printed, "zebra" in printed) == (True, False)
