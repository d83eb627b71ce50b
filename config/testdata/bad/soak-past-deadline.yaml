studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    gate: {soak: 1h, deadline: 30m}
    metrics:
      - {name: m, role: primary, better: above}
#! line 5: studies[0].metrics[0].gate.soak: is not shorter than the deadline, so no release could pass: shorten it
