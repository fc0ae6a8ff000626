"""Wrappers, runners that we do not know, and several checks in one call."""

import pytest

from tests.facts.checks.test_verdicts import checks, verdicts

GO_OK = "ok  \tshop/cart\t0.1s"
GO_FAIL = "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tshop/cart\t0.1s\nFAIL"
GO_NONE = "?   \tshop/cmd\t[no test files]"
VET = "cart/a.go:3:2: unreachable code"
FINISHED = "    Finished `dev` profile in 0.4s"
CLIPPY = "error: needless return\n --> src/a.rs:1:1\nerror: could not compile `shop`"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("rtk test pytest -q", "[FAIL] FAILURES:\n  FAILED t/a.py::test_x\n\nSUMMARY:\n  1 failed in 0.4s"),
        ("rtk test 'npm test'", "SUMMARY:\n  Tests:       1 failed, 2 total"),
        ("rtk -u golangci-lint run", "golangci-lint: 2 issues in 1 files"),
        ("rtk err tsc", "a.ts(1,1): error TS2304: no"),
        ("docker exec app pytest", "1 failed, 2 passed in 0.1s"),
        ("Invoke-Pester", "Tests Passed: 8, Failed: 1, Skipped: 0"),
        ("powershell -c 'Import-Module Pester; Invoke-Pester'", "Tests Passed: 8, Failed: 1, Skipped: 0"),
        ("make -C regress single", "11 tests passed\n1 test failed"),
        ("python tests/run_reference.py", "309/310 passed"),
    ],
)
def test_a_summary_of_failures_outranks_a_status_of_zero(command, output):
    [check] = checks(command, output)
    assert (check["check.verdict"], check["check.masked"]) == ("fail", True)


@pytest.mark.parametrize(
    ("command", "output", "code", "expected"),
    [
        ("python tests/run_reference.py", "310/310 ALL PASSED", 0, "test:pass"),
        ("python tests/run_reference.py", "310/310 ALL PASSED\nSegmentation fault", 139, "test:fail"),
        ("python tests/run_reference.py | tail -1", "Passed 9 of 12", 0, "test:fail"),
        ("make -C regress single", "12 tests passed\n0 tests failed", 0, "test:pass"),
        ("frob test unit", "5 passed, 0 failed", 0, "test:pass"),
        ("frob test unit", "5 passed, 2 failed", 1, "test:fail"),
        ("frob test unit", "connected", 0, ""),
        ("frob logs", "5 passed, 2 failed", 0, ""),
        ("rg test log.txt", "5 passed, 2 failed", 0, ""),
        ("python try_it.py", "All tests passed!", 0, ""),
        ("doppler run --project shop --config ci -- bun test", " 3 pass\n 0 fail", 0, "test:pass"),
        ("fnm exec --using 24 /opt/bin/node --run lint", "", 0, "lint:pass"),
        ("vp run test", "", 0, "test:pass"),
        ("pnpm vp lint", "", 0, "lint:pass"),
        ("vp dev", "", 0, ""),
        ("npm run playwright:install", "", 0, ""),
        ("rtk err cargo build | tail", "[ok] Command completed successfully (no errors)", 0, "build:pass"),
        ("pytest > log 2>&1", "1 failed, 2 passed in 0.1s", None, "test:fail"),
    ],
)
def test_what_counts_as_a_check(command, output, code, expected):
    assert verdicts(command, output, code) == expected


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("go test -run '^$' ./...", f"{GO_OK} [no tests to run]", "build:pass"),
        ("go test -run=NONE ./... 2>&1 | tail", "FAIL\tshop [build failed]\n./a.go:1:1: no", "build:fail"),
        ("go test -run '^$' -bench . ./cart", f"BenchmarkSum-8  10  5 ns/op\n{GO_OK}", "test:pass"),
        ("go test ./... 2>&1 | grep -v '^ok'", GO_NONE, "test:pass"),
        ("go test ./... 2>&1 | grep -vE '^ok|no test files'; echo done", "done", "test:pass"),
        ("go test ./... 2>&1 | grep -v '^ok'", GO_FAIL, "test:fail"),
        ("go test ./... -run Typo 2>&1 | grep -v '^ok'", GO_NONE, "test:unknown"),
        ("go test ./... -run Typo 2>&1 | grep -v '^ok'", "", "test:unknown"),
        ("go test ./... 2>&1 | grep -vE '^ok|FAIL'", "", "test:unknown"),
        ("go vet ./... 2>&1 | head; ls", "vet.exe: cart\\a_test.go:3:2: undefined: x", "lint:fail"),
        ("npm run build 2>&1 | tail -2", "web build: ready\nweb build: Done", "build:pass"),
        ("npm run build 2>&1 | tail -2", "web build: Done\napi build: Failed", "build:unknown"),
        ("npm run lint | tail -2", "  1:1  warning  no\n✖ 1 problem (0 errors, 1 warning)", "lint:pass"),
        ("vite build 2>&1 | Select-Object -Last 3", "✓ built in 1s", "build:pass"),
        ("mocha 2>&1 | Select-String -Pattern passing", "  3 passing (4ms)", "test:unknown"),
        ("bun test | grep -i fail | head -1", "(pass) rejects an unknown flag", "test:unknown"),
    ],
)
def test_what_is_left_behind_a_filter(command, output, expected):
    assert verdicts(command, output) == expected


@pytest.mark.parametrize(
    ("command", "output", "code", "expected"),
    [
        ("go build ./... && go vet ./... && go test ./...", VET, 1, "build:pass lint:fail"),
        ("go build ./... && go vet ./... && go test ./...", "a.go:1:1: undefined: x", 1, "build:fail"),
        ("go vet ./... && go test ./...", "a.go:1:1: undefined: x", 1, "lint:fail"),
        ("go build ./...; go vet ./... | cat", VET, 0, "build:unknown lint:fail"),
        ("pytest a && pytest b", "1 failed in 1s", 1, "test:fail"),
        ("pytest a && pytest b", "1 passed in 1s\n1 failed in 1s", 1, "test:pass test:fail"),
        ("cargo build && cargo clippy", f"{FINISHED}\n{CLIPPY}", 101, "build:pass lint:fail"),
        ("cargo build && cargo clippy", CLIPPY, 101, "build:fail"),
        ("cargo clippy; cargo test | cat", f"{CLIPPY}\ntest result: ok. 1 passed", 0, "lint:fail test:pass"),
        ("tsc -p api && tsc -p web", "web/a.ts(1,1): error TS2304: no", 2, "types:pass types:fail"),
        ("tsc && tsc -p web", "a.ts(1,1): error TS2304: no", 2, "types:fail types:unknown"),
        ("go test . | cat; cp a b; go test . | cat", f"{GO_FAIL}\n{GO_OK}", 0, "test:fail test:pass"),
        ("go test . | cat; cp a b; go test . | cat", f"{GO_OK}\n{GO_FAIL}", 0, "test:pass test:fail"),
        ("go build | head && go vet | head; echo done", "done", 0, "build:pass lint:pass"),
        ("prettier --write a.ts && tsc | head; echo done", "done", 0, "types:pass"),
        ("prettier --write a.ts && tsc | head; echo done", "[error] a.ts: no\ndone", 0, "types:unknown"),
        ("conda run black --check . | tail -1; ls", "`conda run black --check .` failed.", 0, "lint:fail"),
    ],
)
def test_only_the_command_that_failed_has_failed(command, output, code, expected):
    assert verdicts(command, output, code) == expected
