monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 0.5}
    cap: 1
#! line 5: monitors[0].cap: applies only to an outcome that is a number: remove it, or change that
