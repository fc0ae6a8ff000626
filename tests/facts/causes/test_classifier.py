"""Causes of failed calls, from outputs written for these tests."""

from pathlib import Path
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_agentfail.facts.causes import patterns
from otel_agentfail.facts.causes.classifier import Causes
from otel_agentfail.facts.causes.details import DETAILS
from otel_agentfail.fields import CAUSES
from otel_agentfail.model import AgentfailError, Call, Fields
from otel_agentfail.settings.project import Config

TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 429, in <module>\n    main()\n'
LISTING = "alpha.txt  beta.txt  gamma.txt\n" * 5


def shell(
    output: str, code: int | None = 1, program: str = "run", check: bool = False, **more: Any
) -> Fields:
    call = Call(tool="Bash", kind="shell", status="error", output=output, exit_code=code, **more)
    return Causes(Config()).of(call, program, check)


def tool(output: str, name: str = "Edit") -> Fields:
    return Causes(Config()).of(Call(tool=name, status="error", output=output), "", False)


@pytest.mark.parametrize(
    ("detail", "output"),
    [
        ("os_denied", "mkdir: cannot create directory '/opt/x': Permission denied"),
        ("sandbox", "touch: cannot touch 'a': Read-only file system"),
        ("git_hook", "husky - commit-msg script failed (code 1)"),
        ("remote_rule", "remote: error: GH006: Protected branch update failed for refs/heads/main."),
        ("network", "fatal: unable to access 'https://a.test/': Could not resolve host: a.test"),
        ("network", "Error: connect ECONNREFUSED 127.0.0.1:5432\n    at connect (node:net:1:1)"),
        ("rate_limit", "gh: slow down (HTTP 429)"),
        ("rate_limit", "gh: API rate limit exceeded for user ID 7. (HTTP 403)"),
        ("rate_limit", "gh: You have exceeded a secondary rate limit. (HTTP 403)"),
        ("server_error", "curl: (22) The requested URL returned error: 503"),
        ("tls", "curl: (60) SSL certificate problem: certificate has expired"),
        ("missing_file", "cat: notes.md: No such file or directory"),
        ("missing_file", "zsh:1: no matches found: *.toml"),
        ("missing_program", "sh: 1: vite: not found"),
        ("missing_program", "'make' is not recognized as an internal or external command,"),
        ("missing_module", TRACEBACK + "ModuleNotFoundError: No module named 'yaml'"),
        ("missing_module", "Error: Cannot find module 'left-pad'\nRequire stack:\n- /a.js"),
        ("wrong_folder", "fatal: not a git repository (or any of the parent directories): .git"),
        ("port_in_use", "OSError: [Errno 98] Address already in use"),
        ("credentials", "git@a.test: Permission denied (publickey).\nfatal: Could not read from remote."),
        ("missing_setting", "Error: DATABASE_URL is not set"),
        ("memory", "FATAL ERROR: Reached heap limit - JavaScript heap out of memory"),
        ("disk", "cp: error writing 'big': No space left on device"),
        ("timeout", "1 failed in 2.0s\nCommand timed out after 1m 0s"),
        ("shell_syntax", "bash: -c: line 2: syntax error: unexpected end of file"),
        ("shell_syntax", "1 failed in 2.0s\n(eval):1: === not found"),
        ("code_syntax", '  File "a.py", line 1\n    def (\nSyntaxError: invalid syntax'),
        ("pattern_syntax", "sed: -e expression #1, char 4: unterminated `s' command"),
        ("test", "--- FAIL: TestSum (0.00s)\nFAIL"),
        ("test", "\x1b[31m Tests  2 failed | 3 passed (5)\x1b[0m"),
        ("test", "4 examples, 1 failure"),
        ("test", "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0"),
        ("compile", "a.c:3:1: error: expected ';'\nmake: *** [a.o] Error 1"),
        ("compile", "web:build: src/a.ts(1,2): error TS2304: Cannot find name 'x'."),
        ("lint", "[lint] a.py:1:8: F401 `os` imported but unused\n[lint] ERROR task failed"),
        ("check", "FAIL: total was 3, expected 4"),
        ("crash", "panic: runtime error: index out of range"),
        ("usage", "error: unexpected argument '--fast' found"),
        ("conflict", "CONFLICT (content): Merge conflict in a.py"),
        ("git_state", "On branch main\nnothing to commit, working tree clean"),
        ("locked", "fatal: Unable to create '/r/.git/index.lock': File exists."),
        ("stated_reason", "fatal: bad revision 'v9'"),
        ("stated_reason", "Theme error:\nthe theme 'dusk' has two parents"),
        ("stated_reason", LISTING + "The release tag must be annotated"),
        ("no_tests", "collected 0 items\n=== no tests ran in 0.01s ==="),
        ("near_empty", ""),
        ("near_empty", "Error"),
        ("output_without_error", LISTING),
        ("failure_without_cause", LISTING + "Error: Step 'ship' failed"),
        ("failure_without_cause", LISTING + "Deploy failed."),
        ("failure_without_cause", LISTING + "make: *** [Makefile:2: all] Error 1"),
        ("failure_without_cause", LISTING + 'error: script "ship" exited with code 1'),
    ],
)
def test_a_command_s_output_names_the_cause(detail: str, output: str) -> None:
    assert shell(output)["cause.detail"] == detail


@pytest.mark.parametrize(
    ("detail", "output"),
    [
        ("unread_file", "File has not been read yet."),
        ("edit_not_found", "String to replace not found in file.\nString: Error: permission denied"),
        ("edit_not_found", "ERROR:\nNo replacement was performed, old_str `x` did not appear verbatim"),
        ("edit_not_found", "apply_patch verification failed: Failed to find expected lines in a.py"),
        ("edit_ambiguous", "Failed to edit, Expected 1 occurrence but found 2"),
        ("code_syntax", "Your proposed edit has introduced new syntax error(s)."),
        ("missing_file", "File a.py not found"),
        ("too_large", "File content (9 tokens) exceeds maximum allowed tokens (8)."),
        ("invalid_input", "MCP error -32602: no such argument"),
        ("http_error", "Request failed with status code 404"),
        ("credentials", "Request failed with status code 401"),
        ("hook", "Command blocked by PreToolUse hook: not today"),
        ("unrecognised", "The moon is in the wrong phase"),
        ("near_empty", "Error"),
    ],
)
def test_a_tool_s_message_names_the_cause(detail: str, output: str) -> None:
    assert tool(output)["cause.detail"] == detail


def test_an_mcp_tool_s_unknown_message_is_the_server_s() -> None:
    assert tool("The board is archived", "mcp__tracker__move")["cause"] == "api_integration"


@pytest.mark.parametrize(
    "line",
    [
        "429:    return room",
        "src/a.py:12:    raise OSError('Permission denied')",
        "fix: retry when the connection refused us",
        "warning: could not read cache: No such file or directory",
        "Installed in /opt/Caskroom, version 1.1.401",
    ],
)
def test_data_that_mentions_a_fault_is_no_cause(line: str) -> None:
    assert shell(LISTING + line)["cause.detail"] == "output_without_error"


@pytest.mark.parametrize("printed", ["Error: request timed out", "sh: 1: helper: not found"])
def test_what_a_failing_test_prints_is_not_the_cause(printed: str) -> None:
    assert shell(f"{printed}\n=== 1 failed, 2 passed in 0.3s ===")["cause"] == "check_failed"


def test_the_last_exception_decides() -> None:
    fields = shell(f"{TRACEBACK}FileNotFoundError: a\n\nDuring handling:\n\n{TRACEBACK}ValueError: no input")
    assert (fields["cause"], fields["cause.text"]) == ("program_error", "ValueError: no input")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("2 of 9 scenarios went red", "check_failed"),
        (TRACEBACK + "AssertionError: timed out", "check_failed"),
        ("/usr/bin/python3: No module named pytest", "environment_platform"),
        ("a.py:1:1: E902 No such file or directory\nFound 1 error.", "environment_platform"),
        ("", "command_failed_unattributed"),
    ],
)
def test_a_failed_check_counts_if_it_ran_and_said_something(output: str, cause: str) -> None:
    assert shell(output, check=True)["cause"] == cause


@pytest.mark.parametrize(
    ("program", "code", "detail"),
    [
        ("run", 124, "timeout"),
        ("run", 127, "missing_program"),
        ("run", 137, "killed"),
        ("run", 139, "crash"),
        ("grep", 1, "nothing_found"),
        ("grep", None, "nothing_found"),
        ("grep", 2, "near_empty"),
        ("git diff", 1, "differs"),
        ("gh pr", 8, "pending"),
    ],
)
def test_an_exit_status_can_be_the_evidence(program: str, code: int | None, detail: str) -> None:
    assert shell("", code, program)["cause.detail"] == detail


def test_an_error_amid_printed_files_does_not_outweigh_an_answer() -> None:
    assert shell(f"{LISTING}ERROR connection refused\n{LISTING}", program="grep")["cause"] == "no_match"


def test_a_command_that_ran_cannot_speak_for_the_runtime() -> None:
    assert shell("Blocked: 3 tickets", None)["cause"] == "permissions_policy"
    assert shell("Blocked: 3 tickets", 1)["cause"] != "permissions_policy"


def test_the_reader_s_policy_comes_before_the_text() -> None:
    fields = shell("cat: a: No such file or directory", None, policy="guard.sh")
    assert (fields["cause"], fields["policy"]) == ("permissions_policy", "guard.sh")


def test_the_reader_s_cause_comes_before_the_text() -> None:
    fields = shell("fatal: bad object", cause="state_context")
    assert (fields["cause"], fields["cause.detail"]) == ("state_context", "reported")


def test_only_a_refusal_has_a_policy() -> None:
    assert shell("rm: /secret: Permission denied")["policy"] == "os"
    assert "policy" not in shell("fatal: bad object")


def test_a_project_s_pattern_comes_before_the_built_in_ones() -> None:
    causes = Causes(Config(causes={"api_integration": (r"^fatal: mirror \d+",)}))
    call = Call(tool="Bash", kind="shell", status="error", output="start\nfatal: mirror 2 is asleep\nend")
    assert causes.of(call, "", False) == {
        "cause": "api_integration",
        "cause.detail": "configured",
        "cause.retry": "transient",
        "cause.text": "fatal: mirror 2 is asleep",
    }


def test_a_bad_pattern_is_reported_with_its_place() -> None:
    with pytest.raises(AgentfailError, match=r"causes\.config_setup"):
        Causes(Config(causes={"config_setup": ("(?=x)",)})).of(Call(tool="Bash"), "", False)


def test_the_end_of_a_huge_output_is_read_and_the_text_is_cut() -> None:
    fields = shell(LISTING * 50_000 + "fatal: \ud800" + "x" * 5_000)
    assert fields["cause"] == "program_error"
    assert len(str(fields["cause.text"])) == 200


@given(st.text(), st.none() | st.integers(-1, 255))
def test_any_output_gets_a_known_cause(output: str, code: int | None) -> None:
    assert shell(output, code)["cause"] in CAUSES
    assert tool(output)["cause"] in CAUSES


def test_every_detail_in_the_tables_has_a_cause() -> None:
    tables = (patterns.RUNTIME, patterns.CHECKS, patterns.LINES, patterns.ERROR_LINES, patterns.PHRASES)
    used = {*patterns.EXIT_CODES.values(), *patterns.ANSWERS.values()}.union(patterns.NEVER_RAN, *tables)
    assert used <= DETAILS.keys()
    assert {kind.cause for kind in DETAILS.values()} == set(CAUSES)


def test_every_detail_is_documented() -> None:
    page = (Path(__file__).parents[3] / "docs" / "causes.md").read_text(encoding="utf-8")
    assert [detail for detail in DETAILS if f"`{detail}`" not in page] == []


def test_waiting_for_an_unknown_process_is_no_missing_program():
    assert shell("", 127, "frob")["cause.detail"] == "missing_program"
    assert shell("", 127, "wait")["cause.detail"] == "near_empty"
