"""The edits that PowerShell makes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_agentfail.facts.files.powershell import as_posix
from tests.facts.calls import Agent, kinds, pick

WINDOWS = "C:\\repo"


@pytest.mark.parametrize("workspace", [WINDOWS, "/repo"])
@pytest.mark.parametrize(
    "command",
    [
        r"(Get-Content src\a.py) -replace 'x = 1','x = 2' | Set-Content src\a.py",
        "(Get-Content src/a.py) |\n  ForEach-Object { $_ -replace '1', '2' } |\n  Set-Content src/a.py",
        r"Set-Content -Encoding utf8 -LiteralPath .\src\a.py -Value 'x = 2'",
        r"Add-Content src\a.py 'x = 2'",
        "@'\nx = 'a'; rm b\n'@ | Out-File -FilePath src/a.py -Encoding utf8",
        '@"\nx = $n\n"@ > src/a.py',
        r"$p='src\a.py'; $t = Get-Content $p -Raw; $t = $t.Replace('1', '2'); Set-Content $p $t -NoNewline",
        r"$p = Join-Path src 'a.py'; [System.IO.File]::WriteAllText($p, (Build-Text), $utf8)",
        r'[IO.File]::AppendAllText("$PWD\src\a.py", "x = 2`n")',
        r"Set-Location src; New-Item -ItemType File -Name a.py -Value 'x = 2' | Out-Null",
        r"Copy-Item -Path $env:TEMP\a.py -Destination src\a.py -Force",
        r"Rename-Item src\b.py a.py",
        r"if (Test-Path src\b.py) { Move-Item src\b.py src\a.py }",
        r"""pwsh -NoProfile -Command "Set-Content src/a.py 'x = 2'" """,
    ],
)
def test_a_cmdlet_edits_a_file(workspace, command):
    assert pick(Agent(workspace).shell(command), "edit", "file.path", "edit.cosmetic") == [
        ("src/a.py", False)
    ]


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        (r"Remove-Item -Recurse -Force src\a.py, 'src\b c.py' -ErrorAction Stop", ["src/a.py", "src/b c.py"]),
        (r"[IO.File]::Delete('src\a.py')", ["src/a.py"]),
        (r"Remove-Item Env:\DEBUG", []),
        (r"Remove-Item src\a.py -WhatIf", []),
    ],
)
def test_a_cmdlet_deletes_files(command, paths):
    assert pick(Agent(WINDOWS).shell(command), "delete", "file.path") == paths


@pytest.mark.parametrize(
    "command",
    [
        "New-Item -ItemType Directory -Force build",
        "Get-Content src/a.py | Select-Object -First 3",
        "grep -r Set-Content .",
        "echo 'Remove-Item a.py'",
        "cat > a.ps1 <<'EOF'\nRemove-Item a.py\nEOF",
    ],
)
def test_other_commands_stay_as_they_are(command):
    assert as_posix(command, "/repo") == command


def test_the_written_text_is_known():
    agent = Agent(WINDOWS)
    written = agent.shell("$t = @'\ndef test_a():\n    f('a.b')\n'@\nSet-Content tests\\test_a.py $t")
    assert pick(written, "test", "test.state") == ["empty"]
    mended = "$p='tests/test_a.py'; (gc $p -Raw).Replace('f(''a.b'')', 'assert f(1)') | Set-Content $p"
    assert pick(agent.shell(mended), "test", "test.state") == ["asserts"]


def test_checks_keep_their_place_among_the_edits():
    command = (
        r"Set-Content src\a.py 'x = 2'; python -m pytest 2>&1 | Tee-Object out.log; Remove-Item src\b.py"
    )
    actions = Agent(WINDOWS).shell(command, "1 passed in 0.1s")
    assert kinds(actions) == ["edit", "check", "edit", "delete"]


WORDS = "Set-Content Remove-Item New-Item Get-Content $a -replace .Replace -Value [IO.File]::Copy gci pwsh %"
PIECES = st.lists(st.sampled_from([*WORDS.split(), "@'\n", "\n'@", " ", " ", *"(){}|;,=+>'\"`\n"]))


@given(PIECES.map("".join))
def test_any_text_can_be_read(command):
    assert kinds(Agent(WINDOWS).shell(command))
