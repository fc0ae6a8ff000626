# A Prometheus for an engine on this machine. docs/first-alert.md starts both.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [agentfail.rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:19093"]

scrape_configs:
  - job_name: agentfail # The alerts look for this name.
    static_configs:
      - targets: ["127.0.0.1:14318"]
