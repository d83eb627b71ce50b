# Every model, collection and feature, in a form that must stay valid and keep its fingerprint.
monitors:
  - {name: gaussian, model: {type: gaussian, sd: 2}}
  - {name: t, model: {type: t}, test: {alternative: less, null_value: 5, horizon: 1000}}
  - name: bernoulli
    source: stroke
    by: [hospital]
    fields: {value: bleed, arm: heparin, unit: patient, id: event, time: date}
    where: {country: [UK, NO], consent: true}
    arms: {control: N, treatment: Y, allocation: 0.5}
    model: {type: bernoulli, success: [bleed], failure: none}
    test: {alternative: two-sided, alpha: 0.01, effect: 0.01, margin: 0.005}
    family: {error: fwer, size: 40}
    selection: {method: jeffreys, level: 0.9}
  - {name: poisson, model: {type: poisson}, fields: {count: hours}, arms: &ab {control: 0, treatment: 1}, test: {scale: ratio}}
  - {name: exponential, model: {type: exponential}, test: {null_value: 3}}
  - {name: bounded, model: {type: bounded, min: 0, max: 10}, test: {null_value: 5}}
  - name: mean
    model: {type: mean}
    arms: {control: a, treatment: [b, c]}
    fields: {unit: user, covariate: before}
    window: {length: 7d, grace: 1h}
  - {name: ratio-metric, model: {type: mean}, arms: *ab, fields: {denominator: views}}
  - {name: quantile, model: {type: quantile, q: 0.99}, test: {null_value: 250}, by: route, expire: 2w}
  - {name: logrank, model: {type: logrank}, arms: *ab, fields: {duration: days}}
  - {name: live-logrank, model: {type: logrank}, arms: *ab, fields: {unit: patient}}
  - {name: multinomial, model: {type: multinomial, shares: {a: 0.5, b: 0.25, c: 0.25}}}
  - {name: simple, model: {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}}
  - {name: bbw, model: {type: simple, family: gaussian, sd: 1, h0: 0, h1: 1}, collection: {type: bbw, n: 20}}
  - {name: rank, model: {type: rank}, detect: {season: 1d, direction: above}}
  - {name: detector, model: {type: bernoulli}, test: {null_value: 0.01}, detect: {false_alarm_every: 1e6}}
  - name: savage-dickey
    model: {type: gaussian, sd: 1}
    collection: {type: savage-dickey, prior: {mean: 0, sd: 0.2}}
    selection: {method: prior}
    loss: {type: kl, posterior: dampened}
  - name: two-point
    model: {type: gaussian, sd: 1}
    collection: {type: two-point, n: 100, c: 3}
    loss: {cuts: [0], actions: {ship: [10, -1], hold: [0, 3]}, budget: 1}
  - name: north
    model: {type: bernoulli}
    arms: *ab
    earlier: [{name: pilot, control: {n: 50, sum: 10}, treatment: {n: 50, sum: 6}}]
  - {name: south, model: {type: bernoulli}, arms: *ab}
  - {name: together, model: {type: bernoulli}, combine: [north, south]}
  - name: canary
    model: {type: bernoulli}
    arms: {control: stable, treatment: canary, allocation: 0.1}
    test: {alternative: greater, margin: 0.005}
    gate: {worse: above}
  - name: table
    rows: table
    fields: {unit: patient, value: CNSR, entered: randomised, ended: last_seen, stratum: centre}
    where: {age: ">=18"}
    model: {type: logrank, event: 0, censored: 1}
    arms: *ab
    better: below
  - name: totals
    rows: totals
    fields: {count: users, mean: spend, variance: var}
    model: {type: mean}
    arms: *ab
  - name: joined
    source: orders
    assignment: {source: exposures, where: {experiment: checkout}, fields: {arm: variant}}
    fields: {unit: user, id: order, retract: refunded, revision: version, probability: chance}
    window: {length: 7d, aggregate: any}
    start: retained
    model: {type: bernoulli}
    arms: *ab
  - {name: capped, model: {type: mean}, arms: *ab, cap: 500, missing: [999, NA], fields: {covariate: [before, age]}}
studies:
  - name: checkout
    source: users
    owner: growth
    tags: [web]
    by: country
    fields: {unit: user, arm: variant}
    arms: {control: old, treatment: [b, c]}
    metrics:
      - {name: spend, role: secondary, better: above, fields: {value: spend}, model: {type: mean}, cap: 500, by: []}
      - {name: bought, role: primary, better: above, fields: {value: bought}, model: {type: bernoulli}, test: {horizon: 20000}, collection: {type: mixture}}
      - {name: crashed, role: guardrail, better: below, fields: {value: crashed}, model: {type: bernoulli}, test: {margin: 0.01}}
access:
  tokens:
    - {name: ops, secret: not-a-real-secret-0123, roles: [admin]}
retention: {max_age: 30d}
