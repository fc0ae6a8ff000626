"""`bare.py FOLDER` parses each line of each transcript, and prints how many bytes that was."""

import json
import sys
from pathlib import Path

size = 0
for path in Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as file:
        for line in file:
            try:
                json.loads(line)
            except ValueError:
                continue
        size += file.tell()
print(size)
