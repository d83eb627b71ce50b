monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    fields: {unit: user}
    window: {length: 7d, aggregate: sum}
#! line 6: monitors[0].window.aggregate: a sum of 0s and 1s is not bernoulli: use max for whether it happened at all, or model.type mean for how often
