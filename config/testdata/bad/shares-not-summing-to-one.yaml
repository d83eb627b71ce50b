monitors:
  - name: m
    model: {type: multinomial, shares: {a: 0.5, b: 0.2}}
#! line 3: monitors[0].model.shares: must sum to 1, but sum to 0.7
