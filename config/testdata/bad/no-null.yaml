monitors:
  - name: m
    model: {type: bernoulli}
#! line 2: monitors[0].test.null_value: is missing: one sample of bernoulli needs a value to compare with. Set it, or add arms
