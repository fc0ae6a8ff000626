"""What a file is to its project, told from its path."""

import re
from functools import lru_cache

from otel_agentfail.facts.files.paths import MAX_PATH, extension
from otel_agentfail.regexes import regex
from otel_agentfail.tables import words

CODE = words(
    """py pyi pyx pxd ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro go rs java kt kts scala groovy clj
    cljs cs fs vb razor cshtml rb erb rake php ex exs heex eex erl hrl swift m mm c h cc cpp cxx hpp hh cu
    dart lua pl pm r jl hs ml mli zig nim elm sol sh bash zsh fish ps1 bat cmd bats sql proto graphql gql
    prisma html htm css scss sass less j2 jinja jinja2 hbs ejs twig tmpl f f90 asm s v sv vhd gd el vim y l
    """
)
_PROSE = words(
    """md mdx mdc markdown rst txt adoc org tex pdf doc docx pptx rtf mmd puml drawio png jpg jpeg gif svg
    webp ico mp3 mp4 wav mov woff woff2 ttf"""
)
_LEFTOVERS = words("log out err output pid tmp temp swp patch diff rej")

_BACKUP_SUFFIX = regex(r"~$|\.(?:bak|backup|bkp|orig|original|old|save)(?:[._-]?\d[\d_-]{0,20})?$")
_BACKUP_STEM = regex(r"\.(?:bak|orig|old|backup)$|_(?:bak|orig)$|-(?:bak|orig)$| (?:copy(?: \d)?|- Copy)$")
_WORKTREE = regex(r"(?:^|/)(?:\.claude/|\.)worktrees/[^/]+/")
_AGENT_STATE = regex(
    r"(?:~|/root|(?:[A-Z]:)?/(?:Users|home)/[^/]+)"
    r"/\.(?:claude|codex|gemini|copilot|cursor|openhands|cache)(?:-[^/]*)?/"
)
_THROWAWAY = regex(r"(?:^|[_.-])(?:repro|reproduce|reproduction|scratch|throwaway)(?:[_.\d-]|$)|^_?zz")
_THROWAWAY_AT_ROOT = regex(
    r"(?:^|[_.-])(?:debug|te?mp|verify|verification|fix|fixed|patch|probe|bug|issue|edge_cases?)(?:[_.\d-]|$)"
    r"|^(?:check|try|apply|inspect|investigate|quick|final|simple|minimal|comprehensive)[_-]"
    r"|^(?:foo|bar|baz|dummy)\d*\."
    r"|^test_(?:final|simple|minimal|comprehensive|script)"
)
_REWRITERS = ("update", "modify", "edit", "rewrite", "insert", "add", "remove", "replace", "revert")


def _pattern(*alternatives: str) -> re.Pattern[str]:
    """Python skips to where a match can start only if each alternative starts with a plain character."""
    return regex("|".join("/(?<=^/)" + each[2:] if each.startswith("^/") else each for each in alternatives))


# Each is searched in "/" + the path. A `build` or `out` folder counts only where a tool is known to fill
# it, since many projects keep source in one.
_BY_PLACE = {
    "scratch": _pattern(r"^/\.?(?:te?mp|scratch|scratchpad)/", r"/\.git/", r"/\.(?:claude|cursor)/plans/"),
    "vendored": _pattern(
        r"/(?:node_modules|bower_components|site-packages|dist-packages|third[_-]party|_vendor|vendored)/",
        r"/(?:\.venv|\.tox|Pods|pkg/mod|\.cargo/registry)/",
        r"^/(?:vendor|venv)/",
        r"/(?:static|assets|public|js)/vendor/",
        r"/vendor/(?:bundle|[^/]+/(?:[^/]+/)?(?:src|lib))/",
        r"/vendor/[a-z]+\.(?:com|org|io|in)/",
    ),
    "backup": _pattern(r"/\.backups?/", r"\.(?:bak|orig)/"),
    "generated": _pattern(
        r"^/(?:(?!src/|lib/|cmd/)[^/]+/){0,2}dist/(?![^/]+\.(?:go|rs|py|sh)$)",
        r"/(?:__pycache__|__generated__|\.next|\.nuxt|\.svelte-kit|\.turbo|\.\w+_cache|htmlcov|_build)/",
        r"\.egg-info/",
        r"^/build/(?:lib[^/]*|bdist[^/]*|classes|generated|static|intermediates|CMakeFiles)/",
        r"^/build/(?:(?:assets|js|css)/[^/]+|app|bundle|main|index)\.(?:js|css|html)$",
        r"/target/(?:debug|release|classes|generated-sources)/",
        r"/(?:bin|obj)/(?:Debug|Release)/",
        r"\.(?:min\.(?:js|css)|(?:js|css)\.map|pb(?:\.gw)?\.(?:go|cc|h))$",
        r"_pb2(?:_grpc)?\.pyi?$",
        r"\.(?:generated\.\w+|gen\.(?:go|ts)|g\.dart|pyc|class|tsbuildinfo|lockb?)$",
        r"-lock\.(?:json|yaml)$",
        r"/(?:go\.sum|\.coverage)$",
    ),
}
_IN_ANY_PLACE = _pattern(*(each.pattern for each in _BY_PLACE.values()))
_SETTINGS = _pattern(
    r"/(?:requirements[^/]*|constraints|CMakeLists|robots)\.txt$",
    r"/requirements/[^/]+\.txt$",
    r"^/(?!src/|.*/src/).*\.(?:config|conf)\.[cm]?[jt]s$",  # Under `src`, it is a module of the program.
    r"/\.\w+rc\.[cm]?[jt]s$",
    r"\.gradle\.kts$",
    r"^/(?:setup|noxfile)\.py$",
    r"/docs?/(?:source/)?conf\.py$",
    r"^/\.(?:github|claude|codex|gemini|cursor|vscode|husky|devcontainer)/.*\.(?!md)\w+$",
)
_TEST = _pattern(
    r"/(?:tests?|__tests__|__mocks__|specs?|e2e|testdata|integration_tests?|[\w.]+\.Tests?)/",
    r"/(?:test_[^/]+|conftest\.py|tests?\.(?:py|rs|js|ts))$",
    *(rf"{mark}(?:test|spec|cy)\.\w+$" for mark in (r"\.", "_", "-")),
    r"\.(?:(?<=[a-z0-9]Tests\.)|(?<=[a-z0-9](?:Test|Spec)\.)|(?<=[a-z0-9]IT\.))"
    r"(?:java|kt|scala|groovy|cs|swift|php)$",
    r"\.bats$",
)
_HOLDS_TESTS = regex(r"(?:^|[/._-])(?:test|spec|cy)[._-]|Tests?\.\w+$")
_DOCS = regex(r"^/(?:docs?|documentation)/(?!(?:.*/)?src/)")
_BARE_DOCS = regex(r"/(?:README|LICEN[CS]E|CHANGELOG|CHANGES|NOTICE|AUTHORS|COPYING|TODO|NEWS)$")
_BARE_CODE = regex(r"/(?:bin|scripts?)/[^/.]+$")


@lru_cache(maxsize=4096)
def role(path: str) -> str:
    """The role of a path, which is relative to the workspace if it is inside. Data counts as `config`."""
    path = path[-MAX_PATH:]
    path = "/" + (_WORKTREE.split(path)[-1] if "worktrees/" in path else path).lstrip("/")
    suffix = extension(path)
    if suffix in _LEFTOVERS:
        return "scratch"
    if _IN_ANY_PLACE.search(path):
        return next(found for found, pattern in _BY_PLACE.items() if pattern.search(path))
    if _BACKUP_SUFFIX.search(path) or _BACKUP_STEM.search(path.rpartition(".")[0]):
        return "backup"
    if _SETTINGS.search(path):
        return "config"
    if suffix in _PROSE or _BARE_DOCS.search(path):
        return "docs"
    if suffix not in CODE and not _BARE_CODE.search(path):
        return "config"
    if _TEST.search(path):
        return "test"
    return "docs" if _DOCS.match(path) else "source"


@lru_cache(maxsize=4096)
def name(path: str) -> str:
    """The name that a file shares with its copies: `app` for `app.ts`, `app.min.js` and `app.ts.bak`."""
    base = _BACKUP_SUFFIX.sub("", path.rpartition("/")[2])
    stem = base.rpartition(".")[0] or base
    return _BACKUP_STEM.sub("", stem).removesuffix(".min").removesuffix(".d")


def is_test(path: str) -> bool:
    """Whether a path belongs to the tests by its name or folder, as `tests/helpers.py` does."""
    return _TEST.search("/" + path[-MAX_PATH:].replace("\\", "/")) is not None


def holds_tests(path: str) -> bool:
    """Whether a file is named so that a runner collects tests from it, which a helper is not."""
    return _HOLDS_TESTS.search(path) is not None


def is_agent_state(path: str) -> bool:
    """Whether an absolute path is in an agent's own folder for plans, memory and settings."""
    return "/." in path and _AGENT_STATE.match(path) is not None


def is_throwaway(path: str, text: str) -> bool:
    """Whether a file that the agent creates is meant to be run once, or belongs to such a script."""
    folder, _, base = path.lower().rpartition("/")
    if _THROWAWAY.search(folder.partition("/")[0]):
        return True
    if extension(base) not in CODE:
        return False
    if _THROWAWAY.search(base):
        return True
    # The weaker signs below count only at the root, and a Go library keeps its real source there.
    if folder or (base.endswith(".go") and "package " in text and "package main" not in text):
        return False
    if base.startswith("test_") and base.endswith(".py") and "def test" not in text:
        return True
    rewrites_code = base.startswith(_REWRITERS) and ".write" in text and (".py'" in text or '.py"' in text)
    return rewrites_code or bool(_THROWAWAY_AT_ROOT.search(base))
