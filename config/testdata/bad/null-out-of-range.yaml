monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 30}
#! line 4: monitors[0].test.null_value: must be from 0 to 1
