monitors:
  - name: m
    model: {type: simple}
#! line 3: monitors[0].model: simple needs its two distributions, as in {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}
