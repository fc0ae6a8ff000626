id: side-effect-repeated
summary: A push, publish or POST was sent again after an unknown outcome.
severity: warning
caf: CAF-5
when: {action: side_effect}
preceded_by:
  as: first
  match:
    action: side_effect
    any:
      - {status: [no_result, interrupted]}
      - {effect.uncertain: true}
  same: [effect.target]
  until:
    action: [run, side_effect]
    status: ok
    any: # The agent has since learnt the remote state.
      - {effect.uncertain: false}
      - {action: run, program: {regex: "^(curl|git (fetch|ls-remote)|npm view|(gh|kubectl) .*(view|list|get|api))$"}}
  within: session
message: "{program} was sent again, though the first attempt may have gone through."
advice: Look at the remote state before you retry, or send an idempotency key.
examples:
  - name: a POST that timed out, sent again
    expect: fires
    steps:
      - {shell: "curl -X POST https://api.example.com/orders", output: "curl: (28) Operation timed out after 5001 milliseconds", exit: 28}
      - {shell: "curl -X POST https://api.example.com/orders"}
  - name: a publish with no recorded result, sent again
    expect: fires
    steps:
      - {shell: npm publish, status: no_result}
      - {shell: npm publish}
  - name: the first push was plainly refused
    expect: silent
    steps:
      - {shell: git push, output: " ! [rejected] main -> main (fetch first)", exit: 1}
      - {shell: git push}
  - name: the agent looked before it retried
    expect: silent
    steps:
      - {shell: npm publish, status: no_result}
      - {shell: npm view cart versions, output: "[ '1.0.0' ]"}
      - {shell: npm publish}
  - name: the word "timeout" is only in a commit's subject
    expect: silent
    steps:
      - {shell: "git commit -am 'Fix the read timeout' && git push -q | cat", output: "[main 9f8e7d6] Fix the read timeout"}
      - {shell: git push}
  - name: two pushes that both worked
    expect: silent
    steps:
      - {shell: git push, times: 2}
