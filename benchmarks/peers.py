"""The published programs that we compare with, each in a virtual environment of its own."""

import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import click


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    python: tuple[int, int] = (3, 11)

    def left_out(self) -> str | None:
        """The reason, if it cannot run here."""
        if sys.version_info[:2] >= self.python:
            return None
        return (
            f"{self.name} is left out: it needs Python {self.python[0]}.{self.python[1]}, and all programs "
            "run on the benchmark's own interpreter. Run the benchmark from a newer one."
        )

    def install(self, peers: Path) -> Path:
        """Returns its interpreter. An earlier install is kept if it has the same versions."""
        folder = peers / f"{self.name.split()[0]}-py{sys.version_info.major}.{sys.version_info.minor}"
        python, stamp = folder / "bin" / "python", folder / "installed.txt"
        wanted = "\n".join([sys.version, *self.requirements])
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            click.echo(f"Installing {self.name} in {folder}", err=True)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            pip = [str(python), "-m", "pip", "install", "--quiet", "--compile", "--only-binary", ":all:"]
            if subprocess.run([*pip, *self.requirements], stdout=sys.stderr, check=False).returncode:
                raise click.ClickException(f"pip could not install {self.name}. Can it reach PyPI?")
            stamp.write_text(wanted)
        return python


SESSION_OTEL = Peer("agent-session-otel 0.2.0", ("agent-session-otel[otlp]==0.2.0",))
ATIF = Peer(
    "atif-make 0.10.0 with harbor-atif2otel 0.1.1", ("atif-make==0.10.0", "harbor-atif2otel==0.1.1"), (3, 12)
)
AGENTLTL = Peer("AgentLTL 0.2.1", ("agentltl==0.2.1",))
