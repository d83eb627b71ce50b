monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {scale: ratio}
#! line 4: monitors[0].test.scale: applies only to a monitor with arms: remove it, or change that
