"""Expands the words of a shell command as far as the call itself tells: quotes, escapes and variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from otel_agentfail.facts.grammars import raw, text
from otel_agentfail.facts.shell import plain
from otel_agentfail.facts.shell.command import StatusEdges
from otel_agentfail.regexes import regex

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_VALUE = 4096
_MAX_GROWTH = 1_000_000
"""Characters that variables may add to a call. After that they stay as they are written."""
_MAX_NESTING = 8
_ESCAPE = regex(r"\\(?:\n|(.))")
_VARIABLES = frozenset({"simple_expansion", "expansion"})
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_PIPE_STATUS = regex(r"(?:PIPESTATUS|pipestatus)(?:\[([\d@*])\])?")


class Words:
    """The variables and statuses that a script has set so far, and the expansion of words with them."""

    def __init__(self, substitute: Callable[[Node], str | None]) -> None:
        self.substitute = substitute
        """Runs a `$(…)`, and gives its output if that is known."""
        self.variables: dict[str, str | StatusEdges] = {}
        self.status = StatusEdges()
        self.pipe_status: list[StatusEdges] = []
        self.reads: list[StatusEdges] = []
        """The statuses that were expanded, for the caller to take."""
        self._growth = 0

    def split(self, words: list[Node | str]) -> list[str]:
        argv: list[str] = []
        for word in words:
            if isinstance(word, str):
                argv.append(word)
            elif word.type in _VARIABLES or word.text == b'"$@"':
                value = self.expand(word)
                argv += [value] if value.startswith("$") else value.split()
            else:
                argv.append(self.expand(word))
        return argv

    def assign(self, node: Node, *, keep: bool) -> None:
        """`keep` is false for `X=1 make`, where the value is expanded and then only that command has it."""
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        earlier, self.reads = self.reads, []
        result = self.expand(value or "")
        reads, self.reads = self.reads, earlier
        if name is None or not keep:
            return
        if result == "$?" and reads:
            self.variables[text(name)] = reads[0]
        elif reads or len(result) > MAX_VALUE or "$(" in result or node.children[1].type == "+=":
            self.variables.pop(text(name), None)
        else:
            self.variables[text(name)] = result

    def expand(self, node: Node | str, depth: int = 0) -> str:
        if isinstance(node, str):
            return node
        kind = node.type
        if kind == "word":
            word = text(node)
            return _ESCAPE.sub(r"\1", word) if "\\" in word else word
        if kind == "raw_string":
            return text(node)[1:-1]
        if kind == "string":
            return self._string(node, depth)
        if kind in _VARIABLES:
            return self._variable(text(node))
        if kind in _SUBSTITUTIONS:
            output = self.substitute(node)
            return text(node) if output is None else output
        if kind == "ansi_c_string":
            return text(node)[2:-1].replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'")
        if kind == "concatenation" and depth < _MAX_NESTING:
            return "".join(self.expand(part, depth + 1) for part in node.children)
        return text(node)

    def _string(self, node: Node, depth: int) -> str:
        source = raw(node)
        pieces, position = [], 1
        if b"$" in source or b"`" in source:
            for part in node.named_children:
                if part.type in _VARIABLES or part.type in _SUBSTITUTIONS:
                    # The grammar counts the blanks before an expansion as part of it.
                    start = part.end_byte - node.start_byte - len(raw(part).lstrip())
                    pieces += [_unescape(source[position:start]), self.expand(part, depth + 1).lstrip()]
                    position = part.end_byte - node.start_byte
        return "".join(pieces) + _unescape(source[position:-1])

    def _variable(self, source: str) -> str:
        source = source.lstrip()
        name = source[2:-1] if source.startswith("${") else source[1:]
        if pipe := _PIPE_STATUS.fullmatch(name):
            statuses = self.pipe_status
            if pipe[1] not in ("@", "*"):
                first = 1 if name.islower() else 0  # zsh's `pipestatus` counts from 1.
                position = int(pipe[1] or 0) - first
                statuses = statuses[position : position + 1]
            self.reads += statuses
            return " ".join("$?" for _ in statuses) or source
        value = self.status if name == "?" else self.variables.get(name.partition(":-")[0], source)
        if isinstance(value, str):
            self._growth += len(value)
            return value if self._growth <= _MAX_GROWTH else source
        self.reads.append(value)
        return "$?"


def _unescape(source: bytes) -> str:
    quoted = source.decode(errors="replace")
    return plain.ESCAPE_IN_QUOTES.sub(r"\1", quoted) if "\\" in quoted else quoted
