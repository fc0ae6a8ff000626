"""A command's words, sorted into options and operands."""

from collections.abc import Container, Sequence

from msgspec import Struct


class Options(Struct):
    given: dict[str, list[str]]
    """By option (`-e`, `--regexp`), its values. A flag has none."""
    operands: list[str]

    def has(self, *names: str) -> bool:
        return not self.given.keys().isdisjoint(names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.given.get(name, ())]


def split(words: Sequence[str], valued: Container[str] = ()) -> Options:
    """Read words as getopt does. `valued` holds the options that take a value."""
    options = Options({}, [])
    rest = iter(words)
    for word in rest:
        if word == "--":
            options.operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            values = options.given.setdefault(name, [])
            if equals or name in valued:
                values.append(value if equals else next(rest, ""))
        elif word.startswith("-") and len(word) > 1:
            for end, letter in enumerate(word[1:], 2):
                values = options.given.setdefault(f"-{letter}", [])
                if f"-{letter}" in valued:
                    values.append(word[end:] or next(rest, ""))
                    break
        else:
            options.operands.append(word)
    return options
