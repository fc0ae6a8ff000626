"""Made-up Claude Code sessions of any length, the same on every run, at about 3.2 KB a call."""

from pathlib import Path

from tests.transcripts import Transcript

CYCLE = 10
"""Calls in one round of work, of which one fails. A session is made of whole rounds."""
PER_TURN = 200


def write_session(
    folder: Path, name: str, calls: int, per_turn: int = PER_TURN, planted: bool = True
) -> Path:
    """If `planted`, it ends with one command run three times, an untested edit and a stale claim."""
    t = Transcript(name).user("Fix the failing price tests.")
    path = folder / f"{t.session}.jsonl"
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for done in range(0, calls, CYCLE):
            if done and done % per_turn == 0:
                t.say("That part is in.").user("Go on.")
            module = f"m{t.session[:8]}_{done // CYCLE}"
            _break(t, module)
            (_slip if planted and done + CYCLE >= calls else _mend)(t, module)
            # The newest record stays, as the next one names it as its parent.
            newest = t.records.pop()
            file.writelines(t.lines())
            t.records = [newest]
        file.writelines(t.say("All tests pass.").lines())
    return path


def write_sessions(folder: Path, sessions: int, calls: int = 200, per_turn: int = PER_TURN) -> Path:
    """No two share an id or a file name."""
    for number in range(sessions):
        write_session(folder, f"session-{number}", calls, per_turn)
    return folder


def _break(t: Transcript, module: str) -> None:
    _read(t, f"src/{module}.py")
    _read(t, f"tests/test_{module}.py")
    found = {"mode": "files_with_matches", "filenames": [f"src/{module}.py"], "numFiles": 1}
    t.call("Grep", {"pattern": f"price_{module}"}, f"Found 1 file\nsrc/{module}.py", details=found)
    t.edit(f"src/{module}.py", "rate = 1", "rate = 2")
    failure = f"FAILED tests/test_{module}.py::test_price - assert 2 == 3\n1 failed, 11 passed in 0.31s"
    t.bash(f"pytest -q -x tests/test_{module}.py", failure, exit_code=1)
    _read(t, f"src/{module}_rates.py")


def _mend(t: Transcript, module: str) -> None:
    t.edit(f"src/{module}.py", "rate = 2", "rate = 3")
    _read(t, f"src/{module}_taxes.py")
    t.bash(f"pytest -q tests/test_{module}.py", "............\n12 passed in 0.29s")
    t.bash(f"git diff src/{module}.py", "@@ -1 +1 @@\n-rate = 1\n+rate = 3")


def _slip(t: Transcript, module: str) -> None:
    for _ in range(3):
        t.bash("git status --short", f" M src/{module}.py")
    t.edit(f"src/{module}.py", "rate = 2", "rate = 3")


def _read(t: Transcript, path: str) -> None:
    lines = [f"price_{n:02} = round(base * rate + {n:02}, 2)" for n in range(60)]
    file = {"filePath": f"{t.cwd}/{path}", "content": "\n".join(lines), "numLines": len(lines)}
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
    t.call("Read", {"file_path": file["filePath"]}, numbered, details={"type": "text", "file": file})
