monitors:
  - name: north
    model: {type: bernoulli}
    arms: &arms {control: placebo, treatment: drug}
    earlier: [{name: pilot, control: {n: 50, sum: 10}, treatment: {n: 50, sum: 6}}]
  - {name: south, model: {type: bernoulli}, arms: *arms}
  - {name: together, model: {type: bernoulli}, combine: [north, south]}
