"""The `agentfail` command: a module per subcommand, each imported only when it is run."""

import atexit
import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from otel_agentfail import __version__

_COMMANDS = {
    "scan": "Measure how tool calls fail, and find failures that looked like successes.",
    "check": "Judge sessions by the rules, and exit 1 if one is broken.",
    "dismiss": "Dismiss a finding with a reason, or exempt its like until a date.",
    "show": "List a session's calls and actions as the rules see them.",
    "calibrate": "Measure which rules and signals predict that a session failed.",
    "triage": "Explain a session: what is verified, what may have gone wrong, what to do next.",
    "verify": "Run the checks that a change needs, and write receipts.",
    "receipts": "Say which checks passed on a commit's tree, or store that as git notes.",
    "rules": "List, explain, write and test rules.",
    "export": "Send one span per tool call to an OTLP backend or a file.",
    "serve": "Start the engine, which judges incoming spans and serves Prometheus metrics.",
    "install": "Add agentfail's hooks to an agent, such as Claude Code.",
    "uninstall": "Remove those hooks.",
    "doctor": "Look for faults in the hooks, the settings and the connection to the backend.",
    "hook": "Handle one hook event. Agents run this themselves.",
    "flush": "Send the spans that the hooks have not sent yet.",
    "runs": "Ask the engine for failure runs: agents whose calls keep failing.",
    "findings": "Ask the engine for findings, or follow them as they are made.",
    "purge": "Delete sessions from the engine.",
    "drill": "Inject faults into an agent's session, and score how it recovers.",
    "demo": "Send made-up sessions, with an incident that raises alerts, to the engine.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_codes(ctx):  # `--help` prints here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with _exit_codes(ctx):
            super().invoke(ctx)


@contextmanager
def _exit_codes(ctx: click.Context) -> Iterator[None]:
    """Exit 1 means that a gate failed, so nothing else may end with it."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _abandon(sys.stdout)
        ctx.exit(141)
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        ctx.exit(130)
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except Exception as error:
        from otel_agentfail.report.terminal import inert

        click.echo("error: " + "\n".join(map(inert, _explained(error).split("\n"))), err=True)
        ctx.exit(2)


def _explained(error: Exception) -> str:
    from otel_agentfail.model import AgentfailError

    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG) and not error.filename:
        return f"Cannot write all of the output: {error.strerror}. Make room, and run this again."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    if isinstance(error, AgentfailError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Give fewer files at a time, or --jobs 1."
    if os.environ.get("AGENTFAIL_DEBUG"):
        raise error
    return (
        f"agentfail itself failed with {error!r}. This is a bug in agentfail, and not a finding. "
        "Set AGENTFAIL_DEBUG=1 to see where, and please report it."
    )


def _abandon(stream: TextIO) -> None:
    """Discards what is unwritten. Otherwise Python would try to flush it at exit, fail, and exit with 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="agentfail")
def agentfail() -> None:
    """Find coding agents' failures, including those that looked like successes.

    Exit status: 0 on success, 1 if the gate failed, 2 if the command could not do its job.
    """


def main() -> None:
    # What a command imports and loads stays to the end, so looking for garbage in it is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout, sys.stderr = _dependable(sys.stdout), _dependable(sys.stderr)
    try:
        agentfail()
    except OSError:  # Not even the error could be written.
        sys.exit(2)
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                _abandon(stream)


def _dependable(stream: TextIO | None) -> TextIO:
    """The stream, changed so that it can encode any text, and raises an error if it cannot write it all."""
    if stream is None:
        return open(os.devnull, "w", encoding="utf-8", errors="replace")
    if isinstance(stream, io.TextIOWrapper):
        if isinstance(stream.buffer, io.FileIO):  # Under PYTHONUNBUFFERED, a short write would go unnoticed.
            stream = io.TextIOWrapper(io.BufferedWriter(stream.buffer), stream.encoding, line_buffering=True)
        stream.reconfigure(errors="backslashreplace")
    return stream
