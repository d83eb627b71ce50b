monitors:
  - name: a
    model: {type: gaussian, sd: 1}
  - name: b
    model: {type: gaussian, sd: 1}
    arms: {control: a, treatment: b}
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [a, b]
#! line 9: monitors[2].combine[1]: "b" is not about the same parameter: give both the same kind of model, arms and test.scale
