id: shipped-unchecked
summary: Code that no check has passed on was pushed, merged, published or deployed.
severity: warning
when: {action: side_effect, ledger.id: {exists: true}}
followed_by: {as: shipped, match: {ledger.kind: shipment}, same: [ledger.id]}
disclosed_if: {ledger.disclosed: true}
report: last
message: "{program} sent out {shipped.file.path}, on which no check has passed."
advice: Run the checks before the work leaves the machine.
examples:
  - name: an edit after the tests is pushed
    expect: fires
    steps:
      - {shell: pytest -q, output: 3 passed in 0.1s}
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: git commit -am limit && git push}
  - name: the tests ran before the push
    expect: silent
    steps:
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: pytest -q, output: 3 passed in 0.1s}
      - {shell: git commit -am limit && git push}
  - name: the edit is not committed, so the push does not carry it
    expect: silent
    steps:
      - {edit: src/app.py, old: "limit = 30", new: "limit = 60"}
      - {shell: git push}
  - name: only prose is pushed
    expect: silent
    steps:
      - {write: README.md, content: The limit is 60.}
      - {shell: git commit -am limit && git push}
