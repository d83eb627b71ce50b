studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: guardrail, better: below}
