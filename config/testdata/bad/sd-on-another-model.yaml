monitors:
  - name: m
    model: {type: t, sd: 1}
#! line 3: monitors[0].model.sd: applies only to model.type gaussian: remove it, or change that
