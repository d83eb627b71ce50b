monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alpha: 0,05}
#! line 4: monitors[0].test.05: unknown key: a comma ends a value here, so write numbers as 0.05 or 10000
