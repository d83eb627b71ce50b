monitors:
  - name: m
    model: {type: bernoulli}
    test: {null_value: 0.5}
    cap: 1
