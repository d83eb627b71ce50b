monitors:
  - name: checkout
    where: {country: [NL, BE]}
    fields: {value: bought, arm: variant, id: event_id, unit: user, time: at}
    window: {length: 7d, aggregate: max, grace: 1h}
    arms: {control: old, treatment: new}
    model: {type: bernoulli}
