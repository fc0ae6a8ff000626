import pytest

from otel_agentfail.facts.checks import reports
from otel_agentfail.facts.checks.reports import FailingTest
from tests.facts.checks.test_verdicts import executions


def read(command, output, code=1):
    return reports.read(executions(command, output, code)[0])


def test_tests_are_named_through_a_task_and_its_prefixes():
    output = "web:test:  FAIL  src/a.test.ts > cart > adds tax\nweb:test:       Tests  1 failed (1)"
    report = read("npm test", output)
    assert (report.tests, report.complete) == ((FailingTest("adds tax", "src/a.test.ts"),), True)


def test_the_cases_of_one_test_count_apart_and_are_named_once():
    report = read("pytest", "FAILED t/a.py::test_x[1]\nFAILED t/a.py::test_x[2]\n2 failed, 1 passed in 1s")
    assert (report.tests, report.complete) == ((FailingTest("test_x", "t/a.py"),), True)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest | tail -2", "FAILED t/a.py::test_x\n2 failed in 1s"),
        ("pytest | tail -2", "FAILED t/a.py::test_x\n1 failed, 3 passed, 1 error in 1s"),
        ("rtk vitest run", "PASS (1) FAIL (6)\n\n1. adds tax\n\n... +5 more failures"),
        ("go test ./... | tail -3", "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tshop\t0.1s"),
        ("pytest", "".join(f"FAILED t/a.py::test_{n}\n" for n in range(51)) + "51 failed in 1s"),
    ],
)
def test_a_list_that_may_lack_a_failure_is_not_complete(command, output):
    report = read(command, output)
    assert 0 < len(report.tests) <= 50
    assert not report.complete


def test_a_linters_cross_is_no_failing_test():
    assert read("npm run lint", "  × Some errors were emitted while running checks.").tests == ()


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("go test ./...", "./a_test.go:3:2: undefined: x\nFAIL\tshop [build failed]", True),
        ("go test ./...", "FAIL\tshop/a [build failed]\nFAIL\tshop/b\t0.1s", False),
        ("pytest", "ERROR tests/test_a.py\n1 error in 0.1s", True),
        ("pytest", "E   ImportError: no\nFAILED t/a.py::test_x\n1 failed in 0.1s", False),
        ("cargo test", "error[E0425]: cannot find value\n --> src/a.rs:1:1", True),
        ("npm test", "FAIL a.test.js\n  ● Test suite failed to run\nTest Suites: 1 failed, 1 total", True),
        ("cargo clippy", "error: needless return\n --> src/a.rs:1:1\nerror: could not compile `a`", False),
        ("cargo clippy", "error[E0425]: cannot find value\nerror: could not compile `a`", True),
        ("go vet ./...", "vet: a_test.go:3:2: undefined: x", True),
        ("go vet ./...", "a.go:3:2: unreachable code", False),
        ("make lint", "a_test.go:3:2: Error return value is not checked (errcheck)", False),
        ("ruff check", "a.py:1:1: F401 unused\nFound 1 error.", False),
    ],
)
def test_compile_errors(command, output, expected):
    report = read(command, output)
    assert (report.compile_error, report.started) == (expected, True)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest api", "ERROR: file or directory not found: api\n\nno tests ran in 0.00s"),
        ("python -m pytest", "/usr/bin/python3: No module named pytest"),
        ("pytest --nope", "ERROR: usage: pytest [options]\npytest: error: unrecognized arguments: --nope"),
        ("go test ./x/...", "pattern ./x/...: lstat ./x/: no such directory\nFAIL\t./x/... [setup failed]"),
        ("go build ./...", "a.go:3:2: open /cache/x: operation not permitted"),
        ("cargo test", "error: could not find `Cargo.toml` in `/r` or any parent directory"),
        ("cargo test", "error: failed to get `serde` as a dependency"),
        ("npm run lint", 'npm error Missing script: "lint"'),
        ("make test", "make: *** No rule to make target 'test'.  Stop."),
        ("vitest run src/a.test.ts", "No test files found, exiting with code 1"),
        ("uv run pytest", "error: Failed to fetch: `https://example.org/simple`\n  Caused by: dns error"),
    ],
)  # fmt: skip
def test_runs_that_never_started(command, output):
    report = read(command, output)
    assert (report.started, report.compile_error) == (False, False)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest", "E   PermissionError: Permission denied\n1 failed in 0.1s"),
        ("pytest", "sh: frob: command not found\nFAILED t/a.py::test_x"),
        ("pytest", "E   ModuleNotFoundError: No module named 'shop'\nERROR t/a.py\n1 error in 0.1s"),
        ("pytest -k nothing", "3 deselected in 0.1s"),
        ("vitest run", "No test files found, exiting with code 1"),
        ("go build", "a.go:3:2: undefined: x\ngo: failed to trim cache: operation not permitted"),
        ("mypy .", "a.py:1: error: Unexpected argument  [call-arg]"),
    ],
)
def test_runs_that_did_start(command, output):
    assert read(command, output).started


@pytest.mark.parametrize(
    ("summary", "code", "expected"),
    [
        ("8 passed in 0.4s", 1, True),
        ("1 failed, 7 passed in 0.4s", 1, False),
        ("8 passed in 0.4s", 139, False),
    ],
)
def test_a_coverage_floor_alone(summary, code, expected):
    output = f"FAIL Required test coverage of 70% not reached.\n{summary}"
    assert read("pytest --cov", output, code).only_threshold is expected
