"""The reasons to turn a request away."""

from typing import Literal

Reason = Literal[
    "unauthenticated", "expired", "wrong_role", "forbidden", "too_large", "malformed", "overloaded", "store"
]

RETRY_AFTER: dict[Reason, int] = {"overloaded": 1, "store": 5}
"""Seconds, for the refusals that pass."""


class RefusalError(Exception):
    def __init__(self, reason: Reason, message: str, token_name: str = "") -> None:
        super().__init__(message)
        self.reason, self.token_name = reason, token_name
