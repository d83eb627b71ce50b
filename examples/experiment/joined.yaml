studies:
  - name: checkout
    source: orders
    assignment: {source: exposures, where: {experiment: checkout}}
    fields: {unit: user, arm: variant, time: at, id: order, retract: refunded}
    arms: {control: old, treatment: new}
    metrics:
      - {name: bought, role: primary, better: above, model: {type: bernoulli}, window: {length: 3d, aggregate: any}}
      - {name: spend, role: secondary, better: above, model: {type: mean}, window: {length: 3d}, fields: {value: amount}, cap: 150}
