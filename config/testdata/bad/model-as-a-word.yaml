monitors:
  - name: m
    model: bernoulli
#! line 3: monitors[0].model: takes keys and values, not a single value: write it as {type: bernoulli}
