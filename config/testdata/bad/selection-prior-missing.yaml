monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    selection: {method: prior}
#! line 4: monitors[0].selection.method: prior needs to know where effects like this one lie: add selection.prior, as in {mean: 0, sd: 0.2}
