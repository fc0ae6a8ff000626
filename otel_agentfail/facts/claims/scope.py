"""The words that narrow a claim, as "auth" does in "the auth tests pass"."""

import re
from collections.abc import Iterator
from typing import Final

from otel_agentfail.facts.claims.language import Sense
from otel_agentfail.facts.claims.words import SETTING, Word, is_tool
from otel_agentfail.tables import words

_MAX_MODIFIERS: Final = 2
_ARGUMENT: Final = re.compile(r"(?<![\w=-])\w[\w./:@-]*")
_LAUNCHERS: Final = words("""
    npm pnpm yarn bun npx bunx deno node uv uvx poetry python python3 go cargo make just mise mix bundle exec
    dotnet mvn mvnw gradle gradlew rake swift flutter dart composer php corepack rails task
""")
_NO_NAMES: Final = words("run test tests spec specs check verify all lint build typecheck type-check src")


def scope(subject: list[Word], kind: Sense) -> tuple[tuple[str, ...], bool]:
    """The names in the subject of a claim, and whether they leave only a part. A runner's name does not."""
    runners: list[str] = []
    parts = list(_modifiers(subject, kind))
    for word in subject:
        if word.has("name") and (word.has(kind) or not word.has("repo", "venue")):
            for index, name in enumerate(_ARGUMENT.findall(SETTING.sub("", word.text))):
                starts_command = index == 0 and " " in word.text
                is_runner = starts_command or name in _LAUNCHERS or is_tool(name)
                (runners if is_runner else parts).append(name.rstrip("./"))
        elif word.has("group"):
            parts.append(word.text)
        elif word.has("tool") and word.has(kind):
            runners.append(word.text)
    runners += _LAUNCHERS.intersection(parts)  # "the Go tests"
    names = tuple(dict.fromkeys(name for name in (*runners, *parts) if name not in _NO_NAMES))
    return names, not set(names) <= set(runners) or any(word.has("part", "added") for word in subject)


def _modifiers(subject: list[Word], kind: Sense) -> Iterator[str]:
    """The unknown words of "the auth tests" and of "the tests for the parser"."""
    place = next((index for index, word in enumerate(subject) if word.has(kind)), 0)
    for word in reversed(subject[max(0, place - _MAX_MODIFIERS) : place]):
        if word.senses - {"code"} or not word.text.isascii():
            break
        yield word.text
    following = subject[place + 1 :]
    if following and following[0].has("place"):
        for word in following:
            if word.has("passes", "fine"):
                break
            if not word.senses:
                yield word.text
