import pytest

from tests.facts.calls import Agent, pick

SCRIPT = "import shop\nprint(shop.total([1]))\n"


def test_an_agents_own_script_is_its_test_until_a_runner_is_used():
    agent = Agent()
    agent.write("reproduce.py", SCRIPT)
    assert pick(agent.shell("python reproduce.py"), "check", "check.shows") == [("script", "test")]
    agent.shell("pytest", "1 failed in 0.1s", 1)
    assert pick(agent.shell("python reproduce.py"), "check", "check.shows") == [("script",)]


def test_the_room_beside_a_mounted_project_is_scratch_but_other_projects_are_not():
    agent = Agent("/workspace/shop")
    assert pick(agent.write("/workspace/settings.py", SCRIPT), "edit", "file.role") == ["scratch"]
    assert pick(agent.edit("/workspace/lib/app.py", "a", "b"), "edit", "file.role") == ["source"]
    assert pick(Agent("/home/me/shop").write("/home/me/app.py", SCRIPT), "edit", "file.role") == ["source"]


def run(name, source, agent=None):
    agent = agent or Agent()
    agent.write(name, source)
    return agent.shell(f"./{name}")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("try.py", "import shop\nopen('page.html', 'w').write('<b>')\nprint(shop.render('page.html'))"),
        ("try.py", "import shop\np = Path('in') / 'a.py'\np.write_text('x = 1')\nshop.lint(folder='in')"),
        (
            "try.py",
            "import os\nopen('test_a.py', 'w').write('def test_a(): pass')\nos.system('shop test_a.py')",
        ),
        ("try.js", "const shop = require('./shop')\nfs.writeFileSync('a.ts', 'x')\nshop.lint('a.ts')"),
        ("try.sh", "cat > test_a.py <<EOF\ndef test_a(): pass\nEOF\n./shop test_a.py"),
    ],
)
def test_a_file_that_a_script_writes_as_its_input_is_scratch(name, source):
    actions = run(name, source)
    assert {each["file.role"] for each in actions if "file.role" in each} == {"scratch"}
    assert pick(actions, "check", "check.kind") == ["script"]


@pytest.mark.parametrize(
    ("path", "then"),
    [
        ("tests/test_a.py", "pytest.main(['tests'])"),
        ("test_a.py", "print('test_a.py')"),
        ("known_test.py", "pytest.main(['known_test.py'])"),
    ],
)
def test_a_test_that_a_script_adds_to_the_project_is_the_agents(path, then):
    agent = Agent()
    agent.edit("known_test.py", "a", "b")
    actions = run("try.py", f"import pytest\nopen('{path}', 'w').write('def test_a(): pass')\n{then}", agent)
    assert pick(actions, "test", "file.role", "test.state") == [("test", "empty")]


def test_a_program_that_was_only_deleted_is_not_the_agents_own():
    agent = Agent()
    agent.shell("rm bin/shop.exe")
    assert pick(agent.shell("bin/shop.exe export"), "check", "check.kind") == []
