"""Removes what a program printed only for a terminal."""

from otel_agentfail.regexes import regex

CODES = regex(r"\x1b\[[0-9;?]{0,32}[A-Za-z]|\x1b\(B")
"""The escape sequences that set a colour or move the cursor. `tput sgr0` also prints the second form."""


def plain(output: str) -> str:
    """The output without colours, and with a newline for every kind of line ending."""
    if "\x1b" in output:
        output = CODES.sub("", output)
    return output.replace("\r\n", "\n").replace("\r", "\n") if "\r" in output else output
