"""Times all that the commands do on hostile sessions of growing size, to find work that is not linear.

python -m fuzz.growth [START-OF-A-NAME...]
"""

import multiprocessing
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.hostile.sessions import sessions
from tests.hostile.stages import through_everything

SIZES = (250, 1_000, 4_000, 16_000, 64_000, 256_000)
LINEAR, TOO_STEEP = 4.5, 7
"""For 4 times the size."""
NOTICEABLE, PATIENCE = 0.12, 90


def seconds(write, size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = write(size, Path(folder))
        start = time.process_time()
        through_everything(path)
        return time.process_time() - start


def grow(name: str, write) -> None:
    """Until the time can be told from noise, and has grown no faster than the size."""
    before = 0.0
    for size in SIZES[:4] if name.startswith(("many", "repeat")) else SIZES:
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)  # It ends the process, even within a parser.
        try:
            now = seconds(write, size)
        except Exception as error:
            sys.exit(f"{name}: {error!r:.100} at {size}, in {traceback.extract_tb(error.__traceback__)[-1]}")
        if before > NOTICEABLE and now > TOO_STEEP * before:
            sys.exit(f"{name}: {before:.2f} s, then {now:.2f} s at {size}")
        if before > NOTICEABLE and now < LINEAR * before:
            return
        before = now


def main() -> int:
    chosen = {name: write for name, write in sessions().items() if name.startswith((*sys.argv[1:],) or "")}
    seconds(next(iter(chosen.values())), 1)
    faults = 0
    for name, write in chosen.items():
        child = multiprocessing.get_context("fork").Process(target=grow, args=(name, write))
        child.start()
        child.join()
        faults += bool(child.exitcode)
        if child.exitcode < 0:
            print(f"{name}: ended by {signal.Signals(-child.exitcode).name}", file=sys.stderr)
    print(f"{faults} of {len(chosen)} sessions fail or take more than linear time.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
