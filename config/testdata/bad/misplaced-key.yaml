monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    alpha: 0.01
#! line 4: monitors[0].alpha: unknown key: it belongs at test.alpha
