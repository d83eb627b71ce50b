monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    test: {margin: 5}
#! line 5: monitors[0].test.margin: reaches beyond the parameter's range of -1 to 1: lower it; it is in the parameter's units, so 0.01 is one point of a rate
