"""`usage.py FILE COMMAND...` runs the command, and writes what it cost to the file.

A child's peak memory starts at its parent's, so the parent has to be as small as this one.
"""

import json
import os
import sys
import time

record, *command = sys.argv[1:]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
wall = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(record, "w") as file:
    json.dump({"cpu": usage.ru_utime + usage.ru_stime, "wall": wall, "megabytes": peak / 1e6}, file)
sys.exit(os.waitstatus_to_exitcode(status))
