"""Gives a path one spelling, whichever system recorded it. Nothing here touches a disk."""

import posixpath
import re
from functools import lru_cache

from otel_agentfail.regexes import regex

ANYWHERE = "$unknown"
"""Stands for a path, or a part of one, that is worked out at run time."""
MAX_PATH = 1000
"""A longer text is cut before it is treated as a path."""

_DRIVE = regex(r"(?://\?/)?([A-Za-z]):(?:/|$)")
_MOUNTED_DRIVE = regex(r"(?:/cygdrive|/mnt)?/([A-Za-z])(?:/|$)")
_HOME = regex(r"(?:[A-Z]:)?/(?:Users|home)/[^/]+|/root(?=/|$)")
_HOME_WORD = regex(r"(?:~|\$HOME|\$\{HOME\}|\$USERPROFILE|\$env:USERPROFILE|%USERPROFILE%)(?=/|$)")
_TEMP_WORD = regex(
    r"(?:\$\{?(?:env:)?(?:te?mp|scratch)\w{0,20}(?::-[^}]{0,80})?\}?|\$\(mktemp[^)]{0,200}\)|%te?mp%)(?=/|$)",
    re.IGNORECASE,
)
_TEMP = regex(
    r"(?:/tmp|/var/tmp|/var/folders|/dev/shm|/run/user|[A-Z]:(?:/Windows)?/Te?mp|.*?/AppData/Local/Temp)(?:/|$)",
    re.IGNORECASE,
)
_QUOTED_OR_WINDOWS_PATH = regex(
    r"""'[^']*+'?|"[^"]*+"?|(?<![^\s;&|(=>])((?:[A-Za-z]:|[\w.-]++)(?:\\[\w.*-]++)++(?:\\(?= |$))?)"""
)
_LOGIN = regex(r"://[^/]*@")
_DYNAMIC = regex(r"[$*?`{]")


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or path[1:3] == ":/"


def is_dynamic(word: str) -> bool:
    """Whether the shell, or a script, works part of this path out at run time."""
    return _DYNAMIC.search(word) is not None


def with_slashes(command: str, workspace: str) -> str:
    """On Windows, the backslashes in a command's bare paths are PowerShell's separators, and no escapes."""
    if "\\" not in command or "<<" in command or not (_DRIVE.match(workspace) or workspace[:2] == "//"):
        return command
    return _QUOTED_OR_WINDOWS_PATH.sub(lambda m: m[1].replace("\\", "/") if m[1] else m[0], command)


def is_temporary(path: str) -> bool:
    return _TEMP.match(path) is not None


@lru_cache(maxsize=4096)
def resolve(path: str, cwd: str = "", workspace: str = "") -> str:
    """The path with `/` for a separator and without `..`. It is absolute if it, `cwd` or `workspace` is.

    `workspace` also tells whether the system is Windows, and where the home folder is.
    """
    path = _spell(path, workspace)
    for folder in (cwd, workspace):
        if is_absolute(path) or path.startswith(("$", "`")):
            break
        path = posixpath.join(_spell(folder, workspace), path)
    path = posixpath.normpath(path)
    return path.removeprefix("/private") if path.startswith(("/private/tmp", "/private/var")) else path


@lru_cache(maxsize=256)
def _spell(path: str, workspace: str) -> str:
    path, workspace = path.replace("\\", "/"), workspace.replace("\\", "/")
    if "://" in path:  # It may be a URL with a password, and paths leave the machine on spans.
        path = _LOGIN.sub("://", path)
    if path.startswith("//?/UNC/"):
        return "/" + path.removeprefix("//?/UNC")
    on_windows = ":" in workspace and _DRIVE.match(workspace)
    if drive := (":" in path and _DRIVE.match(path)) or (on_windows and _MOUNTED_DRIVE.match(path)):
        return f"{drive[1].upper()}:/{path[drive.end() :]}"
    if not path.startswith(("~", "$", "%")):
        return path
    if word := _HOME_WORD.match(path):
        home = _HOME.match(workspace[:1].upper() + workspace[1:])
        return (home[0] if home else "~") + path[word.end() :]
    if word := _TEMP_WORD.match(path):
        return "/tmp/$TMP" + path[word.end() :]
    for here in ("$PWD/", "${PWD}/", "$(pwd)/"):
        path = path.removeprefix(here)
    return path


@lru_cache(maxsize=4096)
def relative(path: str, folder: str) -> str | None:
    """A resolved `path` as seen from `folder`, or None if it is not under it."""
    if not is_absolute(path):
        return None if path == ".." or path.startswith("../") else path
    if not folder:
        return None
    prefix = folder.rstrip("/") + "/"
    head = (path + "/")[: len(prefix)]
    if head == prefix or ((folder[1:2] == ":" or folder[:2] == "//") and head.lower() == prefix.lower()):
        return path[len(prefix) :] or "."
    return None


def is_under(path: str, folder: str) -> bool:
    """Compares the spellings alone. `relative` instead takes any relative path to be inside the folder."""
    return path == folder or folder == "." or path.startswith(folder.rstrip("/") + "/")


@lru_cache(maxsize=4096)
def extension(path: str) -> str:
    """In lower case and without the dot."""
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def fixed_ends(path: str) -> tuple[str, str]:
    """What every path that a dynamic one stands for starts and ends with."""
    start, *_, end = _DYNAMIC.split(path) if is_dynamic(path) else (path, "")
    suffix = extension("x" + end)
    return start, f".{suffix}" if suffix.isalnum() else ""
