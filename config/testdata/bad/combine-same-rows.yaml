monitors:
  - name: a
    model: {type: gaussian, sd: 1}
    source: s
  - name: b
    model: {type: gaussian, sd: 1}
    source: s
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [a, b]
#! line 10: monitors[2].combine[1]: "a" and "b" may read the same rows, whose evidence would count twice: give each its own source, or a where that parts them
