monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 30}
#! line 3: monitors[0].model.type: there is no model "bernoulli"
