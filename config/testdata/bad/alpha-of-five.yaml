monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alpha: 5}
#! line 4: monitors[0].test.alpha: is 5, but must lie between 0 and 1, as in 0.05 for 5%
