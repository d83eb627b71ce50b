monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    fields: {arm: group}
#! line 4: monitors[0].fields.arm: applies only to a monitor with arms: remove it, or change that
