studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, better: above}
#! line 6: studies[0].metrics[0].role: is missing. The metric's part in the study's answer. One of primary, guardrail, secondary.
