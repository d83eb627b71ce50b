monitors:
  - name: m
    model: {type: logrank, event: 0}
    arms: {control: a, treatment: b}
    fields: {duration: days}
#! line 3: monitors[0].model.censored: is missing: model.event has 0, which usually means the opposite, so say what the other rows hold
