# monitord.yaml
monitors:
  - name: checkout
    fields: {value: bought, arm: variant, unit: user}
    arms: {control: old, treatment: new}
    model: {type: bernoulli}
