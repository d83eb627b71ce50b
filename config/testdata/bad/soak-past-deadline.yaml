studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    gate: {soak: 1h, deadline: 30m}
    metrics:
      - {name: m, role: primary, better: above}
