monitors:
  - name: m
    model: {type: bernoulli, success: x, failure: x}
    arms: {control: a, treatment: b}
#! line 3: monitors[0].model.failure: "x" stands for two things: remove one of them
