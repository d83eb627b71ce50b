monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: a}
#! line 4: monitors[0].arms.treatment: "a" stands for two things: remove one of them
