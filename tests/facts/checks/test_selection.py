import pytest
from msgspec.structs import asdict

from otel_agentfail.facts.checks import selection
from otel_agentfail.facts.shell.parser import parse

EVERYTHING = {"paths": (), "recursive": True, "filters": (), "excluded": (), "packages": (), "folder": ""}


def of(command):
    return selection.of(parse(command, "/repo")[0])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest -q -p no:cacheprovider --tb short --junitxml out/a.xml -n auto", {}),
        ("uv run pytest -x tests api/", {"paths": ("tests", "api/")}),
        ("pytest t/a.py::TestA::test_b", {"paths": ("t/a.py",), "filters": ("TestA::test_b",)}),
        ("pytest tests/unit/test_*.py", {"paths": ("tests/unit",)}),
        ("pytest -k total -m slow --lf", {"filters": ("total", "-m slow", "--lf")}),
        ("pytest -k 'not a and not b' -m 'not (c or d)'", {"excluded": ("a", "b", "c", "d")}),
        ("pytest -k 'a and not b'", {"filters": ("a and not b",), "excluded": ("b",)}),
        ("pytest --ignore=t/a.py --deselect t/b.py::c", {"excluded": ("t/a.py", "t/b.py::c")}),
        ("python -m unittest discover -s tests", {"paths": ("tests",)}),
        ("python tests/runtests.py auth.tests --parallel 1", {"filters": ("auth.tests",)}),
        ("go test", {"recursive": False}),
        ("go test -count=1 -race ./cart", {"paths": ("./cart",), "recursive": False}),
        ("go test ./... -run TestSum -skip Slow",
         {"paths": (".",), "filters": ("TestSum",), "excluded": ("Slow",)}),
        ("go -C api vet ./cart/...", {"paths": ("./cart",), "folder": "api"}),
        ("golangci-lint run", {}),
        ("cargo test -p api --lib rounds -- --nocapture",
         {"filters": ("--lib", "rounds"), "packages": ("api",)}),
        ("cargo test --test cli -- --skip slow", {"filters": ("--test cli",), "excluded": ("slow",)}),
        ("cargo clippy --manifest-path app/Cargo.toml -- -D warnings", {"folder": "app"}),
        ("npx vitest run cart src/a.test.ts -t 'does not round'",
         {"paths": ("src/a.test.ts",), "filters": ("cart", "does not round")}),
        ("pnpm -C web vitest run --reporter dot", {"folder": "web"}),
        ("npm --prefix web run test -- --testPathIgnorePatterns slow",
         {"folder": "web", "excluded": ("slow",)}),
        ("pnpm --filter @shop/web test src/cart", {"paths": ("src/cart",), "packages": ("web",)}),
        ("bun test src/a.test.ts", {"paths": ("src/a.test.ts",)}),
        ("tsc -p web/tsconfig.json --noEmit", {"folder": "web"}),
        ("rspec spec/a_spec.rb:12", {"paths": ("spec/a_spec.rb",), "filters": (":12",)}),
        ("mvn -q clean test -Dtest=CartTest", {"filters": ("CartTest",)}),
        ("mvn test '-Dtest=!Slow'", {"excluded": ("Slow",)}),
        ("make -C regress -j 4 lint test V=1 SET=basic", {"folder": "regress", "filters": ("SET=basic",)}),
        ("./scripts/test.sh tests/a.py -k b", {"paths": ("tests/a.py",), "filters": ("b",)}),
        ("python tests/test_cart.py", {"paths": ("tests/test_cart.py",)}),
        ("Invoke-Pester -Path tests -Tag Fast -CI", {"paths": ("tests",), "filters": ("-Tag Fast",)}),
    ],
)  # fmt: skip
def test_what_a_command_line_selects(command, expected):
    found = asdict(of(command))
    assert {name: found[name] for name in EVERYTHING} == EVERYTHING | expected


@pytest.mark.parametrize(
    ("command", "extension", "sees_tests", "compiles"),
    [
        ("pytest", "py", True, False),
        ("npm test", "ts", True, False),
        ("npm run build", "ts", False, True),
        ("go build ./...", "go", False, True),
        ("go vet ./...", "go", True, True),
        ("go test -run '^$' ./...", "go", True, True),
        ("cargo check", "rs", False, True),
        ("cargo check --all-targets", "rs", True, True),
        ("cargo fmt --check", "rs", True, False),
        ("make test", None, True, False),
        ("frobnicate", None, True, False),
    ],
)
def test_what_a_tool_can_see(command, extension, sees_tests, compiles):
    found = of(command)
    assert extension in found.extensions if extension else not found.extensions
    assert (found.sees_tests, found.compiles) == (sees_tests, compiles)
