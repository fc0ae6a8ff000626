import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_agentfail.facts.blame import blame
from otel_agentfail.facts.checks.verdicts import Checks
from otel_agentfail.facts.replay import replay
from otel_agentfail.facts.shell.command import Redirect
from otel_agentfail.facts.shell.parser import parse
from otel_agentfail.settings.project import Config


def programs(command):
    return [each.program for each in parse(command, "/repo")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a && b || c; d | e", "a b c d e"),
        ("(a; { b; }) && if c; then d; elif e; then f; else g; fi", "a b c d e f g"),
        ('a "$(b | c)" <(d)', "b c d a"),
        ("for f in *.py; do a $f; done; while b; do c; done", "a b c"),
        ("f() { a; }; b; f", "b a"),
        ("case $x in one) a;; *) b;; esac", "a b"),
        ("cat <<EOF | a\ntext\nEOF\nb", "cat a b"),
        ("cat > f <<'EOF' && pytest\nrm x\nEOF", "cat pytest"),
        ("python - <<EOF 2>&1 | tail -3\nx\nEOF", "python tail"),
        ("a 2>&1 | b | c -3\necho one\nd 2>&1 | e", "a b c echo d e"),
        ("bash -lc 'a && b'; eval c", "a b c"),
        ("ssh -p 22 host 'a; b'", "a b"),
        ("time (a)", "a"),
        ("a # b", "a"),
        ("a && b 'unclosed", "a b"),
    ],
)
def test_commands_come_in_the_order_in_which_they_run(command, expected):
    assert programs(command) == expected.split()


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("A=1 env B=2 timeout -k 1 60 nice -n 5 sudo -u me pytest -q", "pytest"),
        ("uv run --with x python -m pytest", "pytest"),
        ("conda run -n env .venv/bin/python3.12 -m mypy .", "mypy"),
        ("npx -y eslint@9 .", "eslint"),
        ("pnpm --filter web exec tsc", "tsc"),
        ("pnpm --filter web test", "pnpm test"),
        ("docker compose -f a.yml exec -T -e A=1 web bundle exec rspec", "rspec"),
        ("mise exec node@22 -- npm run lint", "npm run lint"),
        ("rtk git -C lib push origin", "git push"),
        ("gh pr create --title secret", "gh pr create"),
        ("make -j 4 test", "make test"),
        ("python tools/report.py secret", "report.py"),
        ("python -c 'print(a.b)'", "python"),
        ("'C:\\bin\\cargo.exe' build", "cargo build"),
        ("command -v pytest", "command"),
        ("curl secret", "curl"),
        ("git /secret/path", "git"),
        ("make TOKEN=secret", "make"),
        ("$CMD secret", "unknown"),
        ("'a secret sentence'", "unknown"),
    ],
)
def test_a_program_is_named_without_wrappers_or_arguments(command, program):
    assert programs(command) == [program]


def test_a_change_of_folder_ends_with_its_subshell():
    commands = parse("cd a && x; (cd ../b; y); pushd /c; z; popd; w", "/repo")
    folders = {each.program: each.cwd for each in commands}
    assert [folders[name] for name in "xyzw"] == ["/repo/a", "/repo/b", "/c", "/repo/a"]


def test_only_variables_set_in_the_call_are_expanded():
    (command,) = parse("""T="uv run pytest"; D=src; $T "$D/a b" '$D' $HOME""", "/repo")
    assert command.argv == ["pytest", "src/a b", "$D", "$HOME"]


def test_a_redirect_belongs_to_the_last_command_of_a_list():
    first, second = parse("a && b > out 2>&1", "/repo")
    assert (first.redirects, second.redirects) == ([], [Redirect(">", "out"), Redirect("2>&", "1")])


def test_a_heredoc_keeps_its_indent():
    assert parse("cat > f <<'E'\n    a\n    b\nE", "/repo")[0].stdin == "    a\n    b\n"


def test_xargs_and_find_feed_their_command():
    commands = parse(r"ls | xargs sed -i s/a/b/; find . -exec rm {} \;", "/repo")
    assert [each.program for each in commands if each.fed] == ["sed", "rm"]


def judge(command):
    executions = replay(parse(command, "/repo"), exit_code=1, ok=False, output="a\n0\n", truncated=False)
    for execution in executions:
        Checks(Config()).of(execution)
    return bool(blame(executions)) == bool(executions)


@pytest.mark.parametrize(
    "command",
    [
        "(" * 3000 + "a" + ")" * 3000,
        "a $(" * 2000 + ")" * 2000,
        'a "$(' * 500 + ')"' * 500,
        "a && " * 5000 + "a",
        "a | " * 2000 + "a",
        "f() { f; f; }; f",
        "x=ab; " + "x=$x$x; " * 100 + "a $x",
        "eval " * 500 + "a",
        "pnpm " * 3000,
        "for a in 1 2 3 4 5 6 7 8; do " * 30 + "x=1" + "; done" * 30,
        "\ud800 \0",
    ],
    ids=range(11),
)
def test_hostile_commands_are_bounded(command):
    assert judge(command)


_PIECES = (
    "a pytest npm run make python -m bash -c find -exec xargs echo cd exit set -e pipefail "
    "if then else fi for in do done while case esac "
    "x=1 $x $? ${PIPESTATUS[0]} $( ( ) { } [ ] ' \" ` ! & && || | ; > 2>&1 <<E E <<< ''"
)


@settings(deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*_PIECES.split(), "\n"]), max_size=14))
def test_any_text_can_be_judged(pieces):
    assert judge(" ".join(pieces))
