studies:
  - name: release
    fields: {arm: track, count: requests}
    arms: {control: stable, treatment: canary, allocation: 0.2}
    model: {type: bernoulli}
    gate: {soak: 10m, deadline: 45m}
    metrics:
      - {name: errors, role: guardrail, better: below, fields: {value: errors}, test: {margin: 0.01}}
      - {name: latency, role: guardrail, better: below, fields: {value: slow}, test: {margin: 0.04}}
