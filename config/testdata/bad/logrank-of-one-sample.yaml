monitors:
  - name: m
    model: {type: logrank}
    fields: {duration: days}
#! line 2: monitors[0].arms: logrank compares two arms; for one, use model.type poisson with the time at risk as fields.count
