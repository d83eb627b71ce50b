monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    model: {type: gaussian, sd: 1}
#! line 4: monitors[0].model: is also on line 3: remove one of them
