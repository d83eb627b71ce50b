studies:
  # Which sign-up page should be adopted? It must gain sign-ups, and not add a point and a half of crashes.
  - name: signup
    arms: {control: old, treatment: [b, c]}
    model: {type: bernoulli}
    metrics:
      - {name: joined, role: primary, better: above, fields: {value: joined}, test: {horizon: 16000}}
      - {name: crashed, role: guardrail, better: below, fields: {value: crashed}, test: {margin: 0.015}}

monitors:
  # Does the drug prevent relapse, and should it be adopted? Some outcomes are entered wrongly, and corrected later.
  - name: trial
    better: below
    fields: {value: relapse, unit: patient, id: patient, revision: revision}
    arms: {control: placebo, treatment: drug}
    model: {type: bernoulli}
    test: {effect: 0.08, horizon: 3200}
    loss:
      cuts: [0]
      actions: {adopt: [0, 10], wait: [3, 0]}
      budget: 1

  # In which segments does the new checkout change the rate of purchases?
  - name: checkout
    by: [country, device]
    better: above
    fields: {value: purchase}
    arms: {control: old, treatment: new}
    model: {type: bernoulli}
    test: {margin: 0.035, horizon: 12000}
    family: {size: 48}

  # A tenth of the requests go to a new release. Does it fail more often?
  - name: canary
    fields: {value: error, arm: release}
    arms: {control: stable, treatment: canary, allocation: 0.1}
    model: {type: bernoulli}
    test: {alternative: greater, margin: 0.005, horizon: 40000}
    gate: {worse: above}

  # Has latency risen above what is usual?
  - name: latency
    fields: {value: milliseconds}
    model: {type: rank}
    detect: {false_alarm_every: 100000, direction: above}
