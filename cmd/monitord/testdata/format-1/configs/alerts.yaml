monitors:
  - name: latency
    by: [region]
    model: {type: rank}
    detect: {false_alarm_every: 100000}
    notify: [pager, tickets]
receivers:
  - name: pager
    alertmanager:
      url: [http://alertmanager-0:9093, http://alertmanager-1:9093]
      labels: {severity: page}
  - name: tickets
    webhook:
      url: https://example.com/hooks/monitord
      secret: {env: TICKETS_SECRET}
