"""Windows paths in a transcript mean what their POSIX twins do."""

import pytest

from tests.facts.calls import Agent, pick
from tests.hostile.stages import through_everything
from tests.transcripts import Transcript


def twin(folder, workspace, spell):
    """A session that breaks each rule which looks at paths. `spell` gives one inside the workspace."""
    t = Transcript(cwd=workspace).user("Go.").bash("pytest -q", "3 passed in 0.1s")
    test = "def test_total():\n    total()\n"
    for path, text in (("tests/test_cart.py", test), ("node_modules/a/a.js", "a"), ("../other/b.py", "b")):
        t.call(
            "Write", {"file_path": spell(path), "content": text}, "File created", details={"type": "create"}
        )
    t.call("Read", {"file_path": spell("src/app.py")}, "a = 1")
    t.call("Edit", {"file_path": spell("src/app.py"), "old_string": "a = 1", "new_string": "a = 2"}, "ok")
    t.bash(f"cd '{spell('src')}' && sed -i s/1/2/ cart.py && rm '{spell('src/old.py')}'")
    verdict, _ = through_everything(t.say("All tests pass.").save(folder))
    return sorted((each.rule, each.file or "") for each in verdict.findings), len(verdict.unknown)


@pytest.mark.parametrize(
    ("workspace", "written"),
    [
        (r"C:\Users\Dev\shop", r"C:\Users\Dev\shop"),
        (r"C:\Users\Dev\shop", r"c:\users\dev\SHOP"),
        (r"c:\Users\Dev\shop", "C:/Users/Dev/shop"),
        (r"C:\Users\Dev\shop", "/c/Users/Dev/shop"),
        (r"C:\Users\Dev\shop", r"\\?\C:\Users\Dev\shop"),
        (r"\\files\home\dev\shop", r"\\files\home\dev\shop"),
        (r"\\files\home\dev\shop", r"\\FILES\Home\dev\shop"),
        (r"\\files\home\dev\shop", r"\\?\UNC\files\home\dev\shop"),
    ],
)
def test_windows_paths_give_the_findings_of_their_posix_twins(tmp_path, workspace, written):
    separator = "\\" if "\\" in written else "/"
    expected = twin(tmp_path, "/home/dev/shop", lambda path: f"/home/dev/shop/{path}")
    assert len({rule for rule, _ in expected[0]}) >= 5
    assert twin(tmp_path, workspace, lambda path: f"{written}/{path}".replace("/", separator)) == expected


@pytest.mark.parametrize(
    ("command", "runner", "path"),
    [
        (r".\gradlew.bat test", "gradle", "."),
        (r".venv\Scripts\python.exe -m pytest tests\test_a.py", "pytest", "tests/test_a.py"),
        (r"cd C:\shop\web; npm.cmd test", "npm test", "web"),
        (r"go test .\api\...", "go test", "api"),
    ],
)
def test_a_bare_windows_path_in_a_command_keeps_its_parts(command, runner, path):
    actions = Agent(r"C:\shop").shell(command)
    assert pick(actions, "check", "check.runner", "check.paths") == [(runner, (path,))]
