monitors:
  - name: m
    model: {type: bernoulli, success: N}
    arms: {control: a, treatment: b}
