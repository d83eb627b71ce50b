monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    detect: {false_alarm_every: 1000}
    test: {alpha: 0.05}
#! line 5: monitors[0].test.alpha: applies only to a test, and this monitor has detect: remove it, or change that
