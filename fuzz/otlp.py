"""OTLP requests, from their bytes on through the engine: `python -m fuzz.otlp -max_total_time=300`.

An input's first byte says what the rest is: protobuf, JSON, or changes to make to a sound request.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["otel_agentfail"], enable_loader_override=False):
    from otel_agentfail.otlp.json import dumps
    from tests.service.mutants import Target


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        target, seeds = Target(Path(folder)), Path(folder, "seeds")
        seeds.mkdir()
        for number, request in enumerate(target.seeds):
            for kind, body in enumerate((request.SerializeToString(), dumps(request), bytes([number] * 11))):
                (seeds / f"{kind}-{number}").write_bytes(bytes([kind]) + body)

        def take(data: bytes) -> None:
            kind, body = data[0] if data else 0, data[1:]
            if kind == 1:
                target.take(body, is_json=True)
            else:
                target.take(target.mutant(body[:200]) if kind else body)

        atheris.Setup([*sys.argv, str(seeds)], take)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
