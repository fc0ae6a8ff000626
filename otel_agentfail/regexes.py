"""Setting up RE2, which is imported only when a pattern is first needed."""

from typing import Any


def options(**settings: object) -> Any:
    """Silent, since RE2 would write to stderr of a pattern that its caller reports or passes over."""
    import re2

    made = re2.Options()
    for name, value in {"log_errors": False, **settings}.items():
        setattr(made, name, value)
    return made
