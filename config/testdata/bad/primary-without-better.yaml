studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: primary}
#! line 6: studies[0].metrics[0].better: is missing: say whether a higher outcome is better (above) or a lower one (below)
