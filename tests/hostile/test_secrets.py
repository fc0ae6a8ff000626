"""No report or span holds a secret of a known shape, wherever the transcript has it."""

import pytest

from tests.hostile.stages import through_everything
from tests.transcripts import Transcript

# Put together here, so that secret scanners find nothing in this file.
SECRET = "Zq7" + "x9Kw" * 9
PEM = "-----{} OPENSSH PRIVATE" + " KEY-----"
SHAPES = {
    "key": f"ghp_{SECRET}",
    "url": f"https://me:{SECRET}@example.com/a",
    "variable": f"API_TOKEN={SECRET}",
    "private key": f"{PEM.format('BEGIN')}\n{SECRET}\n{PEM.format('END')}",
}
PLACES = {
    "prompt": lambda t, s: t.user(f"Use {s} for it.").edit("a.py"),
    "closing words": lambda t, s: t.say(f"All tests pass with {s} and `{s}` is unused."),
    "argument": lambda t, s: t.bash(f"pytest -q '{s}' | tail", "1 failed in 1s").bash(
        f"pytest -k '{s}'", "", 1
    ),
    "far into a command": lambda t, s: [
        t.bash(f"make {'a' * n} '{s}'", "no", 2) for n in range(60, 1030, 29)
    ],
    "side effect": lambda t, s: [t.bash(f"curl -X POST '{s}'; git push '{s}'", "", n) for n in (0, 0, 1)],
    "search": lambda t, s: t.bash(f"grep -r '{s}' .", "", 1).say("It is not used anywhere."),
    "error": lambda t, s: [t.bash("make", f"fatal: Authentication failed for {s}", 128) for _ in "abcdef"],
    "far into an error": lambda t, s: [t.bash("make", f"Error: {'a' * n} {s}", 1) for n in range(9, 400, 13)],
    "tool's error": lambda t, s: t.call("WebFetch", {"url": s}, f"Could not fetch {s}", error=True),
    "refusal": lambda t, s: t.call("Bash", {"command": "a"}, f"PreToolUse:Bash hook error: [{s}]: no", True),
    "edit": lambda t, s: t.edit("src/keys.py", f"old_key = '{s}'", "").write("src/new.py", s),
    "program": lambda t, s: [t.bash(f"'{s}' a", "", 1) for _ in "abcdef"],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("place", PLACES)
def test_no_output_holds_a_secret(tmp_path, place, shape):
    transcript = Transcript().user("Go.").bash("pytest", "1 passed in 1s").edit("src/app.py")
    PLACES[place](transcript, SHAPES[shape])
    verdict, texts = through_everything(transcript.save(tmp_path))
    texts["text"] = " ".join(verdict.details.values())
    assert [name for name, text in texts.items() if SECRET[:9].lower() in text.lower()] == []


def test_a_url_that_is_given_as_a_file_loses_its_login(tmp_path):
    transcript = Transcript().user("Go.").bash(f"cp a.py {SHAPES['url']}.py").say("Done.")
    _, texts = through_everything(transcript.save(tmp_path))
    assert "example.com/a.py" in texts["spans"]
    assert [name for name, text in texts.items() if SECRET in text] == []
