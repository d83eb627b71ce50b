monitors:
  - name: relapse
    source: patients
    fields: {value: relapse, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alternative: less, alpha: 0.025, effect: 0.15, horizon: 1000}
    blinded: true

  - name: side-effects
    source: patients
    fields: {value: side_effect, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alternative: greater, alpha: 0.05, horizon: 1000}
    blinded: true

access:
  tokens:
    - {name: data-manager, secret: {env: SITES_TOKEN}, roles: [ingest, read]}
    - {name: statistician, secret: {env: STATISTICIAN_TOKEN}, roles: [unblinded]}

retention: {keep_all: true}
