sources:
  - name: latency
    prometheus:
      url: http://localhost:9090
      query: 1000 * histogram_quantile(0.9, sum by (le, service) (rate(request_seconds_bucket[5m])))
      backfill: 7d
monitors:
  - name: latency
    by: [service]
    fields: {time: time}
    model: {type: rank}
    detect: {false_alarm_every: 250000, direction: above, min_change: 20%, absent_after: 30m}
    notify: [pager]
receivers:
  - name: pager
    alertmanager:
      url: [http://localhost:9093]
      labels: {severity: page}
