monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b, allocation: "2:1"}
#! line 4: monitors[0].arms.allocation: "2:1" is a ratio: write it as one number, such as a share of 0.5 for 1:1, or 0.667 for 2:1
