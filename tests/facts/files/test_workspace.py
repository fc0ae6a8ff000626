import pytest

from otel_agentfail.facts.files import workspace
from tests.facts.calls import Agent, kinds, pick

EMPTY = "def test_total():\n    total()\n"


def states(actions):
    return pick(actions, "test", "file.path", "test.state")


def test_an_edit_is_judged_on_the_file_that_was_read():
    agent = Agent()
    agent.call(kind="read", path="tests/test_a.py", content=EMPTY + "    assert total()\n")
    assert states(agent.edit("tests/test_a.py", "    assert total()\n", "")) == [("tests/test_a.py", "empty")]


def test_a_test_in_a_fragment_comes_last_so_that_the_other_actions_keep_their_places():
    command = f"cat >> tests/test_a.py <<'END'\n{EMPTY}\nEND\npytest -q"
    actions = Agent().shell(command, "1 passed in 0.1s")
    assert kinds(actions) == ["edit", "check", "test"]
    assert actions[-1]["test.state"] == "empty"


def test_a_failed_edit_is_no_edit():
    assert kinds(Agent().edit("a.py", "a", "b", status="error")) == ["run"]


def test_an_edit_names_what_it_took_away():
    assert pick(Agent().edit("a.py", "old_name(x)", "fresh(x)"), "edit", "terms") == [("oldname",)]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i '2G' tests/test_a.py", [("tests/test_a.py", "unknown")]),
        ("sed -i '$a\\    assert total()' tests/test_a.py", [("tests/test_a.py", "asserts")]),
        ("sed -i '2d' tests/*.py", [("tests/test_a.py", "unknown")]),
        ("sed -i '2d' src/*.py", []),
        ("rm tests/test_a.py", [("tests/test_a.py", "removed")]),
        ("rm -r tests", [("tests/test_a.py", "removed")]),
        (
            "mv tests/test_a.py tests/test_b.py",
            [("tests/test_b.py", "empty"), ("tests/test_a.py", "removed")],
        ),
        ("echo '    assert total()' >> tests/test_a.py", [("tests/test_a.py", "asserts")]),
        ("black tests", []),
    ],
)
def test_an_empty_test_is_followed_through_later_changes(command, expected):
    agent = Agent()
    assert states(agent.write("tests/test_a.py", EMPTY)) == [("tests/test_a.py", "empty")]
    assert states(agent.shell(command)) == expected


def test_contents_are_forgotten_when_git_moves_the_tree():
    agent = Agent()
    agent.call(kind="read", path="tests/test_a.py", content=EMPTY)
    agent.shell("git switch other")
    assert states(agent.edit("tests/test_a.py", "    total()", "    total(1)")) == []


def test_the_oldest_contents_are_forgotten_first(monkeypatch):
    monkeypatch.setattr(workspace, "MAX_REMEMBERED", len(EMPTY) + 10)
    agent = Agent()
    for path in ("test_a.py", "test_b.py"):
        agent.call(kind="read", path=path, content=EMPTY)
    assert states(agent.edit("test_a.py", "    total()", "    total(1)")) == []
    assert states(agent.edit("test_b.py", "    total()", "    total(1)")) == [("test_b.py", "empty")]
