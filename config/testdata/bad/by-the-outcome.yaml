monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    by: [value]
#! line 4: monitors[0].by[0]: "value" is the outcome, so each hypothesis would see one value of it: remove it
