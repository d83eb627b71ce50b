monitors:
  - name: m
    model: {type: bernoulli, success: N}
    arms: {control: a, treatment: b}
#! line 3: monitors[0].model.failure: is missing: model.success has n, which usually means the opposite, so say what the other rows hold
