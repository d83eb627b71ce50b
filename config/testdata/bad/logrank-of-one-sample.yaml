monitors:
  - name: m
    model: {type: logrank}
    fields: {duration: days}
#! line 3: monitors[0].model.type: there is no model "logrank"
