monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alternative: two_sided}
#! line 4: monitors[0].test.alternative: "two_sided" is unknown: did you mean "two-sided"?
