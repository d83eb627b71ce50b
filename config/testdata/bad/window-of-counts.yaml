monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    fields: {unit: user, count: views}
    window: {length: 1d}
#! line 5: monitors[0].fields.count: a window makes one observation of a unit, not many: for a ratio of its sums, use model.type mean with fields.denominator
