"""Runs a target of `tests/hostile/targets.py` under atheris, whose bytes make the target's choices."""

import importlib
import os
import pkgutil
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

import otel_agentfail


def run(target_name: str, *covered: str) -> None:
    """It goes on after a fault. Each new one is printed, and its files are kept."""
    with atheris.instrument_imports(include=["otel_agentfail"], enable_loader_override=False):
        for module in pkgutil.walk_packages(otel_agentfail.__path__, "otel_agentfail."):
            if module.name.split(".")[1] in covered:
                importlib.import_module(module.name)
    target = getattr(importlib.import_module("tests.hostile.targets"), target_name)
    home, seen = Path(tempfile.mkdtemp(prefix="agentfail-fuzz-")), set()
    os.environ |= {"HOME": str(home), "AGENTFAIL_STATE_DIR": str(home / "state")}
    (folder := home / "case").mkdir()

    def attempt(data: bytes) -> None:
        pairs = (int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2))
        try:
            target(lambda below: next(pairs, 1) % below, folder)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if (fault := (type(error), frames[-1][:2])) not in seen:
                seen.add(fault)
                kept = shutil.copytree(folder, home / f"fault-{len(seen)}")
                print(f"FAULT {kept}: {error!r:.300}\n{''.join(frames.format()[-3:])}", flush=True)

    atheris.Setup([sys.argv[0], "-max_len=200", "-len_control=0", "-timeout=60", *sys.argv[1:]], attempt)
    atheris.Fuzz()
