monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    test: {margin: 5}
#! line 3: monitors[0].model.type: there is no model "bernoulli"
