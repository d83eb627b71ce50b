monitors:
  - name: m
    model: {type: logrank}
    arms: {control: a, treatment: b}
    fields: {value: CNSR, duration: AVAL}
