sources:
  - name: checkout
    prometheus:
      url: http://localhost:9090
      counters:
        errors: http_requests_total{job="checkout", code=~"5.."}
        requests: http_requests_total{job="checkout"}
      by: [version]
monitors:
  - name: checkout
    fields: {value: errors, count: requests, arm: version}
    arms: {control: stable, treatment: canary, allocation: 0.1}
    model: {type: bernoulli}
