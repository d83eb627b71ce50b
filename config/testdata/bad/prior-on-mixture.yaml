monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    collection: {prior: {mean: 0, sd: 1}}
#! line 4: monitors[0].collection.prior: applies only to collection.type savage-dickey: remove it, or change that
