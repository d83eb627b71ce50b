monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    tset: {alpha: 0.01}
#! line 4: monitors[0].tset: unknown key: did you mean "test"?
