monitors:
  - name: m
    model: {type: mean}
    test: {null_value: 1}
#! line 3: monitors[0].model.type: there is no model "mean"
