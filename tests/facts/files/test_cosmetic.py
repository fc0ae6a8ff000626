import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_agentfail.facts.files.cosmetic import changed_lines, is_cosmetic


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "x = 1  # one\n", "# The first.\nx = 1\n"),
        (
            "a.py",
            'def f():\n    """Do.\n\n    Old.\n    """\n',
            'def f():\n    """Do.\n\n    It\'s new.\n    """\n',
        ),
        ("a.py", "def f():\n    return 1\n", 'def f():\n    """One."""\n    return 1\n'),
        ("a.py", "f(a, b)\ng()\n", "f(\n    a,\n    b,\n)\ng()\n"),
        ("a.py", '__version__ = "1.2.3"\n', '__version__ = "1.3.0"\n'),
        ("a.ts", "/**\n * Old.\n */\nf()\n", "/**\n * New.\n */\nf()\n"),
        ("a.go", "if x {\nf()\n}\n", "if x {\n\tf() // why\n}\n"),
        ("a.yml", "a: 1\n", "# why\na: 1\n"),
    ],
)
def test_comments_layout_and_versions_are_cosmetic(path, before, after):
    assert is_cosmetic(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if x:\n    f()\n    g()\n", "if x:\n    f()\ng()\n"),
        ("a.py", "f()\n", "# f()\n"),
        ("a.ts", "// @ts-expect-error\nf(1)\n", "f(1)\n"),
        ("a_test.go", "f()\n// Output: 1\n", "f()\n// Output: 2\n"),
        ("a.py", 'x = "# a"\n', 'x = "# b"\n'),
        ("a.py", 'x = "a b"\n', 'x = "a  b"\n'),
        ("a.py", 'SQL = """\n# a\nb\nc\n"""\n', 'SQL = """\n# z\nb\nc\n"""\n'),
        ("a.py", 'run(\n    """\n    a\n    """\n)\n', 'run(\n    """\n    b\n    """\n)\n'),
        ("a.py", "x = (1,)\n", "x = (1)\n"),
        ("a.py", "f()\ng()\nh()\n", '"""\nf()\ng()\nh()\n'),
        ("a.py", 'min_version = "1.2.3"\n', 'min_version = "1.3.0"\n'),
        ("a.js", 'u = "http://a"\n', 'u = "http://b"\n'),
        ("a.js", "t = `\n// a\n`\n", "t = `\n// b\n`\n"),
        ("a.js", "f()\ng()\nh()\n", "/*\nf()\ng()\nh()\n"),
        ("a.js", 'g = "src/*"\nf(1)\n', 'g = "src/*"\nf(2)\n'),
        ("a.go", "//go:build linux\n", "//go:build darwin\n"),
        ("a.yml", "a:\n  b: 1\n", "a:\nb: 1\n"),
        ("a.sh", "echo ${#a}\n", "echo ${#b}\n"),
        ("a.unheard", "# a\n", "# b\n"),
    ],
)
def test_what_can_change_behaviour_is_not_cosmetic(path, before, after):
    assert not is_cosmetic(path, before, after)


@given(st.text("ab\n", max_size=12), st.text("ab\n", max_size=12))
def test_all_outside_the_changed_lines_is_shared(before, after):
    head, tail = changed_lines(before, after)
    assert head + tail <= min(len(before), len(after))
    assert before[:head] == after[:head]
    assert before[len(before) - tail :] == after[len(after) - tail :]
