monitors:
  - name: m
    model: {type: t}
    fields: {variance: v}
#! line 4: monitors[0].fields.variance: applies only with fields.count: remove it, or change that
