monitors:
  - name: bleeding
    source: stroke
    by: [hospital]
    fields: {value: major_bleed_14d, arm: heparin, unit: patient}
    arms: {control: N, treatment: Y, allocation: 0.5}
    model: {type: bernoulli}
    test: {alternative: two-sided, alpha: 0.05}
