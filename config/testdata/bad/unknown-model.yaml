monitors:
  - name: m
    model: {type: weibull}
#! line 3: monitors[0].model.type: "weibull" is unknown: choose from gaussian, t, bernoulli, poisson, exponential, bounded, mean, quantile, logrank, ordinal, multinomial, simple, rank
