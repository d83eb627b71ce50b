monitors:
  - name: m
    model: {type: survival}
    test: {alternative: non-inferiority}
#! line 3: monitors[0].model.type: "survival" is unknown: use logrank
#! line 4: monitors[0].test.alternative: "non-inferiority" is unknown: use less, with the margin as test.null_value; or greater, if a high outcome is good
