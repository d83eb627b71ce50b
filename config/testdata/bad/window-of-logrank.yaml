monitors:
  - name: m
    model: {type: logrank}
    arms: {control: a, treatment: b}
    fields: {unit: user}
    window: {length: 1d}
#! line 6: monitors[0].window: logrank follows each unit until its event or censoring: remove it, or use model.type bernoulli for whether the event came within the window
