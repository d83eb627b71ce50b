monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 0.5}
    earlier: [{n: 10, sum: 12}]
#! line 3: monitors[0].model.type: there is no model "bernoulli"
