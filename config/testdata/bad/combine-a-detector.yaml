monitors:
  - name: a
    model: {type: gaussian, sd: 1}
  - name: b
    model: {type: gaussian, sd: 1}
    detect: {}
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [a, b]
#! line 9: monitors[2].combine[1]: "b" is not a test that reads a source and may stop at any time: list only such monitors
