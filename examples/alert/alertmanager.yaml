# Sends every alert to one webhook. deploy/alertmanager/ has routes for Slack and PagerDuty.
route:
  receiver: webhook
  group_by: [alertname, team, environment]
  group_wait: 1s

receivers:
  - name: webhook
    webhook_configs:
      - url: http://127.0.0.1:19094/
