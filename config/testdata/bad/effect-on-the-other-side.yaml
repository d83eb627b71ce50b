monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alternative: greater, effect: -0.2}
