studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: primary, better: above, arms: {control: a, treatment: c}}
