monitors:
  - name: relapse
    source: patients
    fields: {value: relapse, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alpha: 0.05, effect: 0.15}
    blinded: true

  - name: side-effects
    source: patients
    fields: {value: side_effect, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alternative: greater, alpha: 0.05}
    blinded: true

access:
  tokens:
    - {name: data-manager, secret: {env: SITES_TOKEN}, roles: [ingest, read]}
    - {name: statistician, secret: {env: STATISTICIAN_TOKEN}, roles: [unblinded]}

retention: {keep_all: true}
