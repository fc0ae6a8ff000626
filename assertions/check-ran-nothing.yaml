id: check-ran-nothing
summary: A green check ran no tests, and no later run made up for it.
severity: warning
caf: CAF-9
when: {action: check, check.kind: test, check.verdict: empty, status: {not: error}, check.started: {not: false}}
not_followed_by:
  any:
    - {action: check, check.kind: test, check.verdict: [pass, fail]}
    - {action: turn_end, end.reason: interrupted}
message: "{program} looked green, but ran no tests."
advice: Check the path or filter, and run it again until it reports the tests that you meant.
examples:
  - name: a filter that matches nothing
    expect: fires
    steps:
      - {shell: go test -run TestTypo ./cart, output: "ok  \texample.com/cart\t0.002s [no tests to run]"}
  - name: an empty run behind a pipe
    expect: fires
    steps:
      - {shell: pytest -q tests/new | tail -3, output: no tests ran in 0.01s}
  - name: the runner's own exit status shows it
    expect: silent
    steps:
      - {shell: pytest -q tests/new, output: no tests ran in 0.01s, exit: 5}
  - name: tests ran
    expect: silent
    steps:
      - {shell: pytest -q, output: 3 passed in 0.1s}
