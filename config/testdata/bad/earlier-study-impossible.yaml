monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 0.5}
    earlier: [{n: 10, sum: 12}]
#! line 5: monitors[0].earlier: study 1: 12 is not a whole number of successes from 0 to the count, 10
