"""What sed and Perl make of a text, held against the programs themselves."""

import shlex
import shutil
import subprocess

import pytest

from otel_agentfail.facts.files import shell_changes
from otel_agentfail.facts.shell import parser
from otel_agentfail.model import Replacement
from tests.facts.calls import Agent, pick

TEXT = 'def vat(n):\n    """The tax.\n\n    n : int\n    """\n    return (n + n) * 2  # a|b\n'


def change(command):
    return shell_changes.written_by(parser.parse(f"{command} a.py", "")[0])[0]


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/n/m/'",
        "sed -i 's/n/m/g; s/TAX/fee/I'",
        "sed -i -e 's|(n + n)|&&|' -e '1d'",
        r"sed -i 's/\(n\) + \(n\)/\2\n\1\&/'",
        r"sed -i -E 's/(v|va)[[:alpha:]]?\(/f(/'",
        r"sed -i 's/\<n\>/m/g;s/a|b$/c\/d/'",
        "sed -i '2,5s/^/# /'",
        "sed -i 's/$/;/'",
        "sed -i 's/ *//g'",
        "sed -i 's/absent/x/'",
        "sed -i '/The/,/int/d'",
        "sed -i '3,$d'",
        "sed -i '4a\\\n        Not negative.\\\n  Really.'",
        r"sed -i '/return/i \    pass\n    pass'",
        "sed -i '$a end'",
        r"sed -i '2,5c\    pass'",
        r"perl -pi -e 's/(\w+) : (\w+)/$2 ${1}/; s/^ +//g;'",
        r"perl -pi -e 's/^\n//'",
        r"perl -pi -e 's/^/# /g'",
        "perl -0pi -e 's/The.*?int/Tax/s'",
    ],
)
def test_the_result_is_that_of_the_program(tmp_path, command):
    argv = shlex.split(command)
    version = shutil.which(argv[0]) and subprocess.run(
        [argv[0], "--version"], capture_output=True, check=False
    )
    if not version or version.returncode:
        pytest.skip(f"needs GNU {argv[0]}")
    file = tmp_path / "a.py"
    file.write_text(TEXT)
    subprocess.run([*argv, file], check=True)
    assert change(command).program.run(TEXT) == file.read_text()


@pytest.mark.parametrize(
    "command",
    [
        "sed -i -n '1p'",
        "sed -i '1{h;d};2G'",
        'sed -i "s/n/$NAME/"',
        "sed -i 's/n/m/2'",
        "sed -i '0,/n/s//m/'",
        r"sed -i 's/\(n\) + \1/m/'",
        r"sed -i 's/n/\U&/'",
        "perl -pi -e 's/n(?= )/m/'",
        "perl -pi -e 's/n/m/ if $. == 1'",
        "perl -ni -e 's/n/m/'",
        "sed -i '" + "s/./&&&&&&&&&&/g;" * 9 + "'",
    ],
)
def test_any_other_script_leaves_the_text_unknown(command):
    program = change(command).program
    assert program is None or program.run(TEXT) is None


@pytest.mark.parametrize(
    ("script", "cosmetic"),
    [
        ("4a\\\n        Not negative.", True),
        ("s/absent/x/", True),
        ("s/The tax/VAT/", True),
        ("6s/2/3/", False),
    ],
)
def test_a_known_text_tells_whether_code_changed(script, cosmetic):
    agent = Agent()
    agent.write("src/a.py", TEXT)
    assert pick(agent.shell(f"sed -i '{script}' src/a.py"), "edit", "edit.cosmetic") == [cosmetic]


@pytest.mark.parametrize(
    ("script", "hints"),
    [
        (r"s/vat(3) == 2\.5/vat(3) >= 2.5/", [("vat(3) == 2.5", "vat(3) >= 2.5")]),
        ("s/assert a/# &/;s/b/c/g", [("assert a", "# assert a"), ("b", "c")]),
        ("/def test_a(/i @skip", [("def test_a(", "@skip\ndef test_a(")]),
        ("/assert a/d", [("assert a", "")]),
        ("5s/^/# /", []),
        ("/# old/d", []),
    ],
)
def test_on_an_unknown_text_the_script_gives_hints(script, hints):
    assert change(f"sed -i '{script}'").replacements == tuple(Replacement(*each) for each in hints)
