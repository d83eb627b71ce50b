monitors:
  - name: m
    model: {type: mean}
    arms: {control: a, treatment: b}
    assignment: {source: exposures}
#! line 5: monitors[0].assignment: applies only with fields.unit: remove it, or change that
