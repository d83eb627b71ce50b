monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b, allocation: 50}
#! line 4: monitors[0].arms.allocation: is 50, but must lie between 0 and 1, as in 0.5 for 1:1
