monitors:
  - name: m
    model: {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}
    collection: {type: bbw, n: 100}
    test: {horizon: 50}
#! line 3: monitors[0].model.type: there is no model "bernoulli"
