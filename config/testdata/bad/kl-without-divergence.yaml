monitors:
  - name: m
    model: {type: quantile, q: 0.5}
    test: {null_value: 1}
    loss: {type: kl}
#! line 5: monitors[0].loss.type: kl needs a model in which θ alone settles the distribution: use squared or absolute
