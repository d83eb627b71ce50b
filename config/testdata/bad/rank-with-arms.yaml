monitors:
  - name: m
    model: {type: rank}
    arms: {control: a, treatment: b}
    detect: {}
#! line 4: monitors[0].arms: applies only to a model with a null; rank watches one series, or one for each key of by: remove it, or change that
