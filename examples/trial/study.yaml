studies:
  - name: trial
    rows: table
    fields: {unit: patient, entered: randomised, stratum: centre}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    metrics:
      - {name: relapse, role: primary, better: below, fields: {value: relapse}, test: {horizon: 420}}
      - {name: side-effects, role: guardrail, better: below, fields: {value: side_effect}, test: {margin: 0.15}}
