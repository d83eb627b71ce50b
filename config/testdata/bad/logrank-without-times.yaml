monitors:
  - name: m
    model: {type: logrank}
    arms: {control: a, treatment: b}
#! line 2: monitors[0].fields: logrank needs fields.duration, or fields.entered and fields.ended, for a row per participant, or fields.unit for live entry, event and censored messages
