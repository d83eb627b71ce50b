monitors:
  - name: m
    model: {type: logrank}
    arms: {control: a, treatment: b}
    fields: {ended: last}
#! line 5: monitors[0].fields.ended: goes with fields.entered, in place of fields.duration
