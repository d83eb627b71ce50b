monitors:
  - name: m
    model: {type: mean}
    test: {null_value: 1}
#! line 3: monitors[0].model.type: no test of one sample's mean is valid for every distribution: use bounded if there are limits, quantile for the median, or t if the data are normal
