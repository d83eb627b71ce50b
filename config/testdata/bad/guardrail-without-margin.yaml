studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: guardrail, better: below}
#! line 6: studies[0].metrics[0].test.margin: is missing: a guardrail passes once harm of this size is ruled out, so set it to the least harm that matters
