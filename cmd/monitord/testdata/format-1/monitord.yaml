# The config of the daemon that wrote folder.zip and backup.zip.
monitors:
  - {name: gaussian, model: {type: gaussian, sd: 1}, notify: [hook]}
  - {name: t, model: {type: t}, test: {alternative: less, null_value: 5, horizon: 1000}}
  - name: bernoulli
    by: [site]
    fields: {id: id, unit: user, time: at}
    where: {consent: true}
    arms: &ab {control: a, treatment: b}
    model: {type: bernoulli}
    family: {error: fwer, size: 4}
  - {name: counts, fields: {count: count}, arms: *ab, model: {type: bernoulli}}
  - {name: poisson, fields: {count: count}, arms: *ab, model: {type: poisson}, test: {scale: ratio}}
  - {name: exponential, model: {type: exponential}, test: {null_value: 3}}
  - {name: bounded, model: {type: bounded, min: 0, max: 10}, test: {null_value: 5}}
  - {name: mean, fields: {covariate: before}, arms: {control: a, treatment: [b, c]}, model: {type: mean}}
  - {name: ratio, fields: {denominator: views}, arms: *ab, model: {type: mean}}
  - {name: windows, fields: {id: id, unit: user, time: at}, window: {length: 7d, grace: 1h}, arms: *ab, model: {type: mean}}
  - {name: quantile, by: site, model: {type: quantile, q: 0.9}, test: {null_value: 250}, expire: 1500w}
  - {name: quantile-arms, arms: *ab, model: {type: quantile, q: 0.5}}
  - {name: logrank, fields: {duration: days}, arms: *ab, model: {type: logrank}}
  - {name: live-logrank, fields: {unit: user, time: at}, arms: *ab, model: {type: logrank}}
  - {name: multinomial, model: {type: multinomial, shares: {a: 0.5, b: 0.25, c: 0.25}}}
  - {name: simple, model: {type: simple, family: bernoulli, h0: 0.5, h1: 0.6}}
  - {name: bbw, model: {type: simple, family: gaussian, sd: 1, h0: 0, h1: 1}, collection: {type: bbw, n: 20}}
  - name: two-point
    model: {type: gaussian, sd: 1}
    collection: {type: two-point, n: 100, c: 3}
    loss: {cuts: [0], actions: {ship: [10, -1], hold: [0, 3]}, budget: 1}
  - {name: rank, fields: {time: at}, model: {type: rank}, detect: {direction: above}, notify: [hook]}
  - {name: seasonal, fields: {time: at}, model: {type: rank}, detect: {season: 1d}}
  - {name: detector, model: {type: bernoulli}, test: {null_value: 0.01}, detect: {false_alarm_every: 1e6}}
  - name: north
    arms: *ab
    model: {type: bernoulli}
    earlier: [{name: pilot, control: {n: 50, sum: 10}, treatment: {n: 50, sum: 16}}]
  - {name: south, arms: *ab, model: {type: bernoulli}}
  - {name: together, model: {type: bernoulli}, combine: [north, south]}
  - {name: canary, arms: *ab, model: {type: bernoulli}, test: {alternative: greater, margin: 0.05}, gate: {worse: above}}
  - {name: blinded, fields: {unit: user}, arms: *ab, model: {type: bernoulli}, blinded: true}
receivers:
  - name: hook
    webhook: {url: {env: HOOK_URL}, secret: whsec_bm90IGEgcmVhbCBzZWNyZXQsIG9ubHkgYSB0ZXN0J3M=}
access:
  tokens:
    - {name: operator, secret: the-token-of-the-operator, roles: [admin]}
    - {name: statistician, secret: the-token-of-the-statistician, roles: [admin, unblinded]}
