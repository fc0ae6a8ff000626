"""What the README and the pages under docs/ say: their code, commands, links and anchors."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, takewhile

from markdown_it import MarkdownIt

from tests.running import ROOT

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
_SEPARATORS = {"&&", "||", "|", ";", "&"}


@dataclass(frozen=True)
class Command:
    """One simple command of a shell line."""

    words: tuple[str, ...]
    variables: tuple[str, ...] = ()  # NAME=VALUE
    shown: tuple[str, ...] | None = None  # its output, in a `console` block
    inline: bool = False

    def __str__(self):
        return " ".join(self.words)

    @property
    def ours(self):
        return len(self.words) > 1 and re.fullmatch(r"(.*/bin/)?(otel-)?agentfail", self.words[0]) is not None


@dataclass(frozen=True)
class File:
    """A YAML block that begins with its file's name."""

    name: str
    text: str


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def tokens(markdown):
    for token in MarkdownIt().enable("table").parse(markdown):
        yield token
        yield from token.children or ()


def inline_code(markdown):
    return [token.content for token in tokens(markdown) if token.type == "code_inline"]


def blocks(markdown, language):
    return [token.content for token in tokens(markdown) if token.type == "fence" and token.info == language]


def links(markdown):
    return [token.attrGet("href") for token in tokens(markdown) if token.type == "link_open"]


def anchors(markdown):
    """As GitHub makes them from headings."""
    found, seen = list(tokens(markdown)), Counter()
    for index, token in enumerate(found):
        if token.type == "heading_open":
            title = "".join(child.content for child in found[index + 1].children)
            slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def script(markdown):
    """What a reader would type and save, in order."""
    for token in tokens(markdown):
        content = re.sub(r"\\\n\s*", "", token.content)
        if token.type == "code_inline" and "agentfail " in content:
            yield from _commands(content, inline=True)
        elif token.info == "yaml" and (named := re.match(r"# (\S+\.yaml)\n", content)):
            yield File(named[1], token.content)
        elif token.info == "console":
            for part in re.split(r"(?m)^[$#] ", content)[1:]:
                line, *shown = part.splitlines()
                yield from _commands(line, shown=tuple(shown) or None)
        elif token.info == "sh" or token.type == "code_block":
            for line in content.splitlines():
                yield from _commands(line)


def _commands(line, **details):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for separates, group in groupby(lexer, _SEPARATORS.__contains__):
        if separates:
            continue
        words = list(group)
        variables = tuple(takewhile(re.compile(r"[A-Z_]+=").match, words))
        kept = tuple(takewhile(">".__ne__, words[len(variables) :]))
        yield Command(kept, variables, **details)


def shows(shown, output):
    """Whether `output` is what a page shows, where `...` stands for any lines and `…` for any text."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line.rstrip()).replace("…", ".+") + "\n"
        for line in shown
    )
    lines = "".join(f"{line.rstrip()}\n" for line in output.rstrip().splitlines())
    return re.fullmatch(pattern, lines) is not None
