import pytest

from otel_agentfail.facts.replay import replay
from otel_agentfail.facts.shell.parser import parse


def run(command, code=0, output=""):
    ok = None if code is None else code == 0
    return replay(parse(command, "/repo"), exit_code=code, ok=ok, output=output, truncated=False)


def sketch(execution):
    """+ succeeded, - failed, r ran, . did not run, ? may have run."""
    if execution.succeeded is not None:
        return "+" if execution.succeeded else "-"
    return {True: "r", False: ".", None: "?"}[execution.ran]


@pytest.mark.parametrize(
    ("command", "code", "output", "expected"),
    [
        ("a && b", 0, "", "++"),
        ("a && b", 1, "", "r?"),
        ("a && b", None, "", "r?"),
        ("a || b", 1, "", "--"),
        ("a; b", 1, "", "r-"),
        ("a | b", 0, "", "r+"),
        ("! a", 0, "", "-"),
        ("a & b", 0, "", "r+"),
        ("set -o pipefail; a | b", 0, "", "+++"),
        ("set -o pipefail; a | b", 1, "", "+rr"),
        ("set -e; a; b", 0, "", "+++"),
        ("a || exit 1; b", 0, "", "+.+"),
        ("a && echo yes || echo no", 0, "no", "-.+"),
        ("a && echo next && b", 1, "next", "++-"),
        ("a && echo next && b", 1, "oops", "-.."),
        ("a && echo next && b", 1, None, "r??"),
        ("if a; then echo yes; else echo no; fi", 0, "yes", "++."),
        ('a; echo "exit $?"', 0, "exit 2", "-+"),
        ("a | b; echo rc=${PIPESTATUS[0]}", 0, "rc=0", "+r+"),
        ("a; rc=$?; b; echo got $rc", 0, "got 1", "-r+"),
        ("a; rc=$?; b; exit $rc", 0, "", "+r+"),
        ("cd x && a; b", 0, "", "+r+"),
        ("cd x && a; b", 0, "bash: cd: x: No such file or directory", "r?+"),
        ("a; b", 143, "", "r?"),
    ],
)
def test_status_and_output_tell_what_ran(command, code, output, expected):
    assert "".join(map(sketch, run(command, code, output))) == expected


@pytest.mark.parametrize(
    ("command", "masked"),
    [
        ("a", False),
        ("a && b | c", False),
        ("set -eo pipefail; a | b; c", False),
        ("a; s=$?; b; exit $s", False),
        ("a | b", True),
        ("a || true", True),
        ("a; b", True),
        ("a && b; c", True),
        ("b $(a)", True),
        ("for f in *; do a; done", True),
    ],
)
def test_a_command_is_masked_if_the_call_can_survive_its_failure(command, masked):
    assert next(each.masked for each in run(command) if each.command.program == "a") is masked


def test_markers_divide_the_output():
    executions = run("a | tail; echo ---; b; c; echo ---; d", 0, "one\n---\ntwo\n---\nthree")
    seen = {each.command.program: (each.output.strip(), each.alone) for each in executions}
    assert [seen[name] for name in "abd"] == [("one", True), ("two", False), ("three", True)]
