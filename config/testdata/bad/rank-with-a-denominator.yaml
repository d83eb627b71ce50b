monitors:
  - name: m
    model: {type: rank}
    fields: {denominator: requests}
    detect: {}
#! line 4: monitors[0].fields.denominator: applies only to a model with a null; rank divides value by fields.count: remove it, or change that
