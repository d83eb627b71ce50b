monitors:
  - name: checkout
    fields: {value: errors, count: requests, arm: track}
    arms: {control: stable, treatment: canary, allocation: 0.2}  # the canary's share of the traffic
    model: {type: bernoulli}
    # Fail if the canary's error rate is higher. Pass once it is shown to be less than one point higher.
    test: {alternative: greater, margin: 0.01}
    gate: {worse: above, deadline: 45m}
