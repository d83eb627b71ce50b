studies:
  - name: checkout
    fields: {arm: variant, count: users}
    arms: {control: old, treatment: [b, c]}
    model: {type: bernoulli}
    metrics:
      - {name: bought, role: primary, better: above, fields: {value: bought}, test: {horizon: 40000}}
      - {name: crashed, role: guardrail, better: below, fields: {value: crashed}, test: {margin: 0.01}}
