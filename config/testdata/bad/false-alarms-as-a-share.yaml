monitors:
  - name: m
    model: {type: rank}
    detect: {false_alarm_every: 0.01}
#! line 4: monitors[0].detect.false_alarm_every: is a number of observations, from 10 to 1e+15, not 0.01
