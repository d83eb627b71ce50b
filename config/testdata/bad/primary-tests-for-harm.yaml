studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: primary, better: above, test: {alternative: less}}
#! line 6: studies[0].metrics[0].test.alternative: must be greater for a primary metric that is better above: remove it, or change better
