import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_agentfail.facts.shell import plain, syntax
from otel_agentfail.facts.shell.expansion import Words

WORDS = ["a", "-k=v", "*.py", "x#y", "''", "'a | $b'", '"c; d"', r'"e\"\n"', r"f\ g", "h'i'\"j\"", "é", "2"]
REDIRECTS = ["", "", "> log", ">>log", "2>&1", "2>/dev/null", "&> 'a b'", "< in", ">&2"]
commands = st.builds(
    lambda name, words, redirect: " ".join([name, *words, redirect]),
    st.sampled_from(["pytest", "./go.sh", "'my tool'"]),
    st.lists(st.sampled_from(WORDS), max_size=4),
    st.sampled_from(REDIRECTS),
)
joints = st.sampled_from([" && ", "&&\n", " || ", " | ", " |& ", "; ", " & "])


def expanded(row):
    words = Words(lambda _: None)
    return [
        (words.split(stage.words), [(op, words.expand(to)) for op, to in stage.redirects], stage.then)
        for stage in row
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(commands, joints), max_size=3), commands)
def test_it_agrees_with_the_grammar(start, last):
    script = "".join(command + joint for command, joint in start) + last
    assert expanded(plain.read(script)) == expanded(syntax.read(script))


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_it_unquotes_as_bash_does(tmp_path):
    script = r"printf '%s\0' " + " ".join(WORDS)
    printed = subprocess.run(["bash", "-c", script.encode()], capture_output=True, check=True, cwd=tmp_path)
    assert plain.read(script)[0].words[2:] == printed.stdout.decode().split("\0")[:-1]


@pytest.mark.parametrize(
    "script",
    [
        "echo $?",
        'echo "$HOME"',
        "echo `pwd`",
        "cat <<EOF\na\nEOF",
        "diff <(a) b",
        "A=1 pytest",
        "export A",
        "! grep a",
        "a; if b; then c; fi",
        "{ a; }",
        "[ -f a ]",
        "(a)",
        "a # b",
        "a 'unclosed",
        "a \\\n b",
        "a\r\nb",
        "> log",
        "a >| b",
        "a>b",
        "a ;; b",
    ],
)
def test_all_else_is_left_to_the_grammar(script):
    assert plain.read(script) is None
