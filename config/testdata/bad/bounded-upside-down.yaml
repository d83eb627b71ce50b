monitors:
  - name: m
    model: {type: bounded, min: 5, max: 0}
    test: {null_value: 1}
#! line 3: monitors[0].model.max: bounded needs limits, with min below max; without any, use model.type mean for two arms, or quantile
