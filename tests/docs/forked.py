"""Runs `agentfail` in a process forked from one that has done the imports, which are most of the cost."""

import multiprocessing
import os
import signal
import sys

from otel_agentfail import cli

_CONTEXT = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
_COMMANDS = [f"{cli.__name__}.{name}" for name in cli.agentfail.list_commands(None)]


def start(words, folder, variables, log):
    """The running process. Its output and errors both go to `log`."""
    _CONTEXT.set_forkserver_preload([__name__, "pytest", *_COMMANDS])
    log.write_text("")
    process = _CONTEXT.Process(target=_main, args=(words, folder, variables, log))
    process.start()
    return process


def _main(words, folder, variables, log):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A script's `pytest &` ignores it.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    with open(log, "a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["agentfail", *words]
    cli.main()
