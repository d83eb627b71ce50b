monitors:
  - name: errors
    fields: {value: errors, count: requests, time: time}
    model: {type: bernoulli}
    test: {null_value: 0.001}
    detect: {false_alarm_every: 500000, direction: above}
