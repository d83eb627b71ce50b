monitors:
  - name: m
    model: {type: logrank, event: 0}
    arms: {control: a, treatment: b}
    fields: {duration: days}
