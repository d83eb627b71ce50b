monitors:
  - name: m
    model: {type: mean}
#! line 2: monitors[0].arms: is missing: mean compares two arms. For one sample, use model.type t, bounded or quantile
