sources:
  - name: errors
    prometheus: {url: 'http://localhost:9090', query: 'sum(rate(errors_total[5m]))', every: 1m}
