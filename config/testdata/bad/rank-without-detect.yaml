monitors:
  - name: m
    model: {type: rank}
#! line 3: monitors[0].model.type: rank detects changes, and tests nothing: add detect: {false_alarm_every: 10000}
