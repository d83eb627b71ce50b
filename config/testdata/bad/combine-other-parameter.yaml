monitors:
  - name: a
    model: {type: gaussian, sd: 1}
  - name: b
    model: {type: gaussian, sd: 1}
    arms: {control: a, treatment: b}
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [a, b]
#! line 6: monitors[1].arms: gaussian takes one sample
