sources:
  - name: errors
    prometheus: {url: 'http://localhost:9090', query: 'sum(rate(errors_total[5m]))', every: 1m}
#! line 3: sources[0].prometheus.every: is shorter than the query's range of 5m, so steps would share data and overstate the evidence: make the two equal
