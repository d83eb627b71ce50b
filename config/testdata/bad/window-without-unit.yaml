monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    window: {length: 7d}
#! line 4: monitors[0].window: needs to know whose events belong together: set fields.unit
