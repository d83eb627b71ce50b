monitors:
  - name: m
    model: {type: bounded, max: 5}
    test: {null_value: 1}
#! line 3: monitors[0].model: bounded needs both limits, as in {type: bounded, min: 0, max: 10}
