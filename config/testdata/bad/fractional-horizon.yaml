monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {horizon: 10.5}
#! line 4: monitors[0].test.horizon: 10.5 is not a whole number from 0 to 1e15
