"""What the manual points at is there."""

import re
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs import manual
from tests.running import ROOT

FOLDERS = (
    "action|assertions|benchmarks|deploy|docs|examples|fuzz|grafana|otel_agentfail|proto|schemas|tests|\\.ci"
)
PATH = re.compile(rf"(?<![\w./~'<@-])(?:{FOLDERS})/[\w./*-]*(?![\w./*<-])")


def broken_links(page, markdown):
    for link in manual.links(markdown):
        parts = urlsplit(unquote(link))
        if parts.scheme:
            continue
        target = (ROOT / page).parent / parts.path if parts.path else ROOT / page
        if not target.exists() or (
            parts.fragment and parts.fragment not in manual.anchors(target.read_text(encoding="utf-8"))
        ):
            yield link


def missing_files(markdown):
    """Paths in the repository, and modules after `python -m`, in prose and in shell commands."""
    commands = [str(step) for step in manual.script(markdown) if isinstance(step, manual.Command)]
    code = "\n".join([*manual.inline_code(markdown), *commands])
    yield from (path for path in PATH.findall(code) if not any(ROOT.glob(path)))
    yield from (name for name in re.findall(r"python -m ([\w.]+)", code) if not find_spec(name))


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_and_anchors_resolve_and_named_files_exist(page):
    assert list(broken_links(page, manual.text(page))) == []
    assert list(missing_files(manual.text(page))) == []


def test_the_readme_leads_to_every_page():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        reached.add(page := waiting.pop())
        paths = (urlsplit(link).path for link in manual.links(page.read_text(encoding="utf-8")))
        targets = {(page.parent / path).resolve() for path in paths if path.endswith(".md")}
        waiting += [target for target in targets - reached if target.exists()]
    assert [page for page in manual.PAGES if (ROOT / page).resolve() not in reached] == []


def test_a_dead_link_or_a_missing_file_is_caught():
    markdown = "[a](gone.md), [b](rules.md#gone), [c](rules.md#agentfailyaml), [d](#gone), [e](#destination)"
    assert list(broken_links("docs/spans.md", markdown)) == ["gone.md", "rules.md#gone", "#gone"]
    markdown = "`deploy/gone.yaml`, `deploy/*.yaml`, `python -m benchmarks.gone`"
    assert list(missing_files(markdown)) == ["deploy/gone.yaml", "benchmarks.gone"]
