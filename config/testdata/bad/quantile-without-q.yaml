monitors:
  - name: m
    model: {type: quantile}
    test: {null_value: 1}
#! line 3: monitors[0].model.q: must be between 0 and 1, such as 0.5 for the median
