monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    detect: {false_alarm_every: 1000}
    loss: {type: absolute}
#! line 5: monitors[0].loss: needs a test of a parameter, which detect and multinomial don't have: remove it
