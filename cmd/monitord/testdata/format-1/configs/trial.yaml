monitors:
  - name: relapse
    source: patients
    fields: {value: relapse, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alpha: 0.05, effect: 0.15}

  - name: side-effects
    source: patients
    fields: {value: side_effect, arm: arm, unit: patient, time: assessed}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {alternative: greater, alpha: 0.05}
