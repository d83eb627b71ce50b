monitors:
  - name: m
    model: {type: quantile, q: 0.5}
    test: {null_value: 1}
    loss: {type: kl}
#! line 3: monitors[0].model.type: there is no model "quantile"
