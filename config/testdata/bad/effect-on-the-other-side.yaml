monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alternative: greater, effect: -0.2}
#! line 4: monitors[0].test.effect: points below the null, and test.alternative above it: change one of them
