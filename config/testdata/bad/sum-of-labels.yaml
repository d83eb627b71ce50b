monitors:
  - name: m
    model: {type: multinomial, shares: {a: 0.5, b: 0.5}}
    fields: {unit: user}
    window: {length: 1d, aggregate: sum}
#! line 5: monitors[0].window.aggregate: labels have no sum: use first or last
