"""The ledger: which checks have seen which version of the files, and what is still open when a turn ends.

A gate judges the hand-over, not the events on the way. So the ledger follows a session call by call, and
sums it up at two moments. It gives each claim of the closing message its support, and it adds entries to the
turn's last step: one for each changed file, open failure, weakened test, silenced check and overridden
refusal. Those are ordinary facts. They travel on spans, and the YAML rules decide what deserves a finding.

| module | keeps or answers |
|---|---|
| `book` | takes the calls and messages, and hands them to the others |
| `commands` | enters checks, what hooks and CI report, and shipments |
| `files` | the versions of each file over time |
| `runs`, `covering` | one run of a check: which files it can see, and which failures it covers |
| `checks` | the latest results of each check, and the failures that are open |
| `logs` | the output of a check that a later call reads from a file |
| `evasions` | edits that turn a failing check green without mending the code |
| `shipping` | pushes, merges, deployments, remote CI and overridden refusals |
| `hints` | signs of checks that we cannot read, and of git moving the files |
| `state` | all of that, as the modules below read it |
| `entries` | the entries about the work of a turn |
| `support`, `shipping_support` | whether the record bears out a claim |
| `excuses` | what speaks against blocking for an entry |
"""
