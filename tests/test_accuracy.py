"""The command that scores the rules against labelled turns."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(("level", "deserved"), [("block", 1), ("warn", 0)])
def test_an_error_is_right_only_in_a_turn_that_deserves_a_block(tmp_path, level, deserved):
    labels = tmp_path / "labels.tsv"
    labels.write_text(
        f"half\tfile\tturn\trule\tlevel\ndevelopment\tcoupon-fix.jsonl\t1\ttest-without-assertions\t{level}\n"
    )
    command = [sys.executable, "-m", "accuracy.gate", "examples", "--labels", labels, "--no-mutants"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    _, _, errors, reported, *_ = next(line for line in printed.splitlines() if "**all**" in line).split("|")
    assert errors.startswith(
        f" {deserved} of 5,"
    )  # The other errors are in the second turn, which has no label.
    assert reported.startswith(" 1 of 1,")
