"""Measures the time and memory that `agentfail check` takes to refuse input past each limit.

python -m fuzz.bombs [NAME...]
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

import zstandard

from tests.transcripts import Transcript

MIB = 2**20
HEAD = b"".join(Transcript().user("hi").bash("ls").lines())
"""So that the file is taken for a transcript, and read to its end."""

# The start, and the piece that is repeated.
SHAPES = {
    "one line": (HEAD + b'{"text": "', b"a"),
    "zero bytes": (b"", b"\0"),
    "blank lines": (HEAD, b"\n"),
    "tiny records": (HEAD, b"{}\n"),
    "damaged lines": (HEAD, b"x\n"),
    "log lines": (b"", b"y\n"),
    "one document": (b"[\n" + HEAD.replace(b"\n", b",\n"), b'"' + b"a" * 1020 + b'",\n'),
    "lines of empty lists": (HEAD, b'{"a": [' + b"[]," * 5 * MIB + b"0]}\n"),
}


def blocks(shape: str, size: int | None) -> Iterator[bytes]:
    start, piece = SHAPES[shape]
    block = piece * max(16 * MIB // len(piece), 1)
    return chain([start], repeat(block) if size is None else repeat(block, size // len(block)))


def bomb(shape: str, compress, path: Path) -> Path:
    """8 GiB, unpacked."""
    start, block = map(compress, [*blocks(shape, 16 * MIB)][:2])
    path.write_bytes(start + block * 512)
    return path


def check(argument: object, fed: Iterator[bytes] | tuple[()] = ()) -> str:
    command = [sys.executable, "-m", "otel_agentfail", "check", str(argument)]
    start = time.monotonic()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    child = subprocess.Popen(command, bufsize=0, **pipes)
    with suppress(BrokenPipeError):
        child.stdin.writelines(fed)
    said = child.stderr.read().decode().partition("\n")[0].split(": ", 2)[-1]
    _, status, usage = os.wait4(child.pid, 0)
    times = f"{time.monotonic() - start:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s CPU"
    return f"exit {os.waitstatus_to_exitcode(status)}, {times}, {usage.ru_maxrss >> 10:4} MiB: {said}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.jsonl")
        for shape in sys.argv[1:] or SHAPES:
            print(f"{shape:20} gzip  {check(bomb(shape, gzip.compress, path))}")
            print(f"{shape:20} zstd  {check(bomb(shape, zstandard.compress, path))}")
            print(f"{shape:20} stdin {check('-', blocks(shape, None))}", flush=True)


if __name__ == "__main__":
    main()
