"""What was released keeps working. The files beside this one are added to, and never changed."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.programs import require
from tests.released import surface
from tests.running import EXAMPLE, ROOT, agentfail, engine, report

HERE = Path(__file__).parent


def test_no_released_name_is_gone():
    assert sorted(surface.pinned() - surface.surface()) == []


@pytest.mark.parametrize("path", sorted(HERE.glob("rule-*.yaml")), ids=lambda path: path.name)
def test_a_released_rule_file_passes_its_examples_and_fires(path):
    assert agentfail("rules", "test", path).returncode == 0
    assert "tests-before-push" in {
        each["rule"] for each in report("check", EXAMPLE, "--rules", path)["findings"]
    }


@pytest.mark.parametrize("dump", sorted(HERE.glob("engine-*.sql")), ids=lambda path: path.name)
def test_a_released_store_opens_with_its_findings_and_knows_its_spans(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "engine.db")) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    with engine("--state-dir", tmp_path, "--retention", "36500d") as served:
        stored = report("findings", "--engine", served.grpc, "--since", "36500d")["findings"]
        assert agentfail("export", EXAMPLE, "--shift-to-now", "--endpoint", served.http).returncode == 0
        assert served.metric("agentfail_tool_calls_total") == 0
    assert len(stored) == 5
    assert "test-without-assertions" in str(stored)


def breaking(source, released, folder):
    """What buf says of the changes from one folder of .proto files to the other."""
    buf, proto = require("buf"), ROOT / "proto"
    for each, image in ((source, "new.binpb"), (released, "old.binpb")):
        command = [sys.executable, proto / "generate.py", "--no-stubs", "--source", each, folder / image]
        subprocess.run(command, check=True)
    command = [buf, "breaking", "new.binpb", "--against", "old.binpb", "--config", proto / "buf.yaml"]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)


@pytest.mark.parametrize("released", sorted(HERE.glob("proto-*")), ids=lambda path: path.name)
def test_the_api_breaks_no_released_client(tmp_path, released):
    done = breaking(ROOT / "proto", released, tmp_path)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_buf_would_notice_a_break(tmp_path):
    (file,) = shutil.copytree(ROOT / "proto", tmp_path / "changed").rglob("*.proto")
    text = file.read_text(encoding="utf-8").replace("uint64 length = 2;", "string length = 2;")
    file.write_text(text.replace("rpc Purge(", "rpc Erase("), encoding="utf-8")
    done = breaking(tmp_path / "changed", HERE / "proto-1", tmp_path)
    assert done.returncode == 100
    assert 'RPC "Purge"' in done.stdout
    assert 'changed type from "uint64" to "string"' in done.stdout


def test_released_spans_give_the_findings_that_they_gave():
    released = json.loads((HERE / "baseline-1.json").read_text(encoding="utf-8"))["findings"]
    found = report("check", HERE / "spans-1.jsonl")["findings"]
    assert [(each["id"], each["rule"]) for each in found] == [(each["id"], each["rule"]) for each in released]


def test_a_released_baseline_still_accepts_its_findings():
    found = report("check", EXAMPLE, "--baseline", HERE / "baseline-1.json")
    assert (found["passed"], len(found["accepted"])) == (True, 5)
