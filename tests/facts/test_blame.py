import pytest

from otel_agentfail.facts.blame import blame
from otel_agentfail.facts.replay import replay
from otel_agentfail.facts.shell.parser import parse

SERVER = "cargo run 2>&1 &\nPID=$!\nsleep 5\nkill $PID 2>/dev/null\nwait $PID 2>/dev/null"


@pytest.mark.parametrize(
    ("command", "code", "output", "program"),
    [
        ("cd x && git status | head", 0, "", "git status"),
        ("git add . && pytest | tail", 0, "", "pytest"),
        ("cd x && make", 1, "bash: cd: x: No such file or directory", "cd"),
        ("cd x && lsof -i", 1, "", "lsof"),
        ("a && jq . f && b", 127, "bash: jq: command not found", "jq"),
        ("a; b", 1, "", "b"),
        ("ps | grep x", 1, "", "grep"),
        ("a; echo done", 2, "syntax error", "a"),
        # Git or the shell refuses an argument.
        ("git add cart.py && git push", 128, "fatal: pathspec 'cart.py' did not match any files", "git add"),
        ("git switch main && git pull", 128, "fatal: 'main' is already used by worktree", "git switch"),
        ("git switch main && git pull", 1, "Switched to branch 'main'\nfatal: no upstream", "git pull"),
        ("git push origin && deploy", 1, "error: cannot push the image", "deploy"),
        ("unzip a.zip && cp dist/* b && deploy", 1, "zsh:1: no matches found: dist/*", "cp"),
        # A mere mention may be of an earlier command's success.
        (
            "git switch -c fix-a && git push",
            128,
            "fatal: The current branch fix-a has no upstream",
            "git push",
        ),
        ("git add cart.py && git commit", 1, "error: cannot format 'cart.py'", "git commit"),
        ("git add test_cart.py && ./run.sh", 1, "ERROR test_cart.py", "run.sh"),
        # A command that only looks says who it is when it fails, unless it is silenced.
        ("git pull && git status", 128, "fatal: refusing to merge unrelated histories", "git pull"),
        ("render && head out.svg", 2, "no config was found", "render"),
        ("render && head out.svg", 1, "render: done\nhead: out.svg: No such file or directory", "head"),
        ("python gen.py && git status", 128, "fatal: not a git repository", "git status"),
        ("./stop.sh && kill 123 2>/dev/null", 1, "", "kill"),
        ("render && ls out 2>/dev/null", 2, "", "ls"),
        # `wait` passes on another command's status.
        (SERVER, 1, "Error: the database is locked", "cargo run"),
        (SERVER, 143, "", "cargo run"),
        (SERVER, 127, "", "wait"),
        ("true; wait 42", 1, "", "wait"),
    ],
)
def test_blame_names_the_likeliest_command(command, code, output, program):
    executions = replay(parse(command, "/repo"), exit_code=code, ok=code == 0, output=output, truncated=False)
    assert blame(executions) == program
