"""The stories of all formats as data that can be changed and written again."""

import json
import tempfile
from functools import cache
from pathlib import Path

from tests.test_story import FORMATS


@cache
def stories():
    """By name, the JSON text of a list of the records in a story's file."""
    texts = {}
    for write in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            data = write(Path(folder)).read_bytes()
        try:
            found = [json.loads(data)]
        except ValueError:
            found = [json.loads(line) for line in data.splitlines()]
        texts[write.__name__] = json.dumps(found)
    return texts


def story(name):
    return json.loads(stories()[name])


def places(value):
    """Each container in the value with each of its keys, the outer ones first."""
    left = [value]
    for holder in left:
        for key in range(len(holder)) if isinstance(holder, list) else holder:
            yield holder, key
            if isinstance(holder[key], list | dict):
                left.append(holder[key])


def save(records, folder):
    path = folder / "run.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="ascii")
    return path
