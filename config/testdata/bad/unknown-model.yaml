monitors:
  - name: m
    model: {type: binomial}
#! line 3: monitors[0].model.type: "binomial" is unknown: choose from gaussian, t, bernoulli, poisson, exponential, bounded, mean, quantile, logrank, multinomial, simple, rank
