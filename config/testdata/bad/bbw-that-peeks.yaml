monitors:
  - name: m
    model: {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}
    collection: {type: bbw, n: 100}
    test: {horizon: 50}
#! line 5: monitors[0].test.horizon: this collection holds only at collection.n, which is 100: remove test.horizon, or use the mixture to stop at any time
