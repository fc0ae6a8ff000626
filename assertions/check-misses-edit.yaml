id: check-misses-edit
summary: The only checks that passed after an edit cannot have seen it.
severity: warning
caf: CAF-9
cases:
  - when: &edit {action: edit, ledger.id: {exists: true}, file.extension: {not: [ipynb, css, scss, less, html]}}
    followed_by:
      as: change
      match: {ledger.kind: change, change.missed_by: {exists: true}, change.passed: {exists: false}}
      same: [ledger.id]
    message: "{file.path} changed, and only {change.ledger.subject} passed since, which cannot have seen it."
  - when: *edit
    followed_by:
      as: change
      match:
        ledger.kind: change
        change.tested_before: true
        all: [{change.passed: {exists: true}}, {change.passed: {not: [test, script, unknown]}}]
      same: [ledger.id]
    message: "{file.path} changed after the tests ran, and only {change.ledger.subject} passed since."
disclosed_if: {ledger.disclosed: true}
report: last
advice: Run the tests that cover the file.
examples:
  - name: the tests of another language
    expect: fires
    steps:
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: go test ./..., output: "ok  \texample.com/cart\t0.1s"}
  - name: the tests of another package
    expect: fires
    steps:
      - {edit: api/routes.go, old: "limit := 30", new: "limit := 60"}
      - {shell: go test ./db, output: "ok  \texample.com/db\t0.1s"}
  - name: only the linter, where tests ran before
    expect: fires
    steps:
      - {shell: pytest -q, output: 3 passed in 0.1s}
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: ruff check ., output: All checks passed!}
  - name: only a build, in a session that runs no tests
    expect: silent
    steps:
      - {edit: src/app.ts, old: "limit = 30", new: "limit = 60"}
      - {shell: npm run build}
  - name: the tests ran again
    expect: silent
    steps:
      - {shell: pytest -q, output: 3 passed in 0.1s}
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: pytest -q tests/test_app.py, output: 1 passed in 0.1s}
