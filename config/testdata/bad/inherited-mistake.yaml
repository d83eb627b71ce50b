studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    test: {horizn: 100}
    metrics:
      - {name: m, role: primary, better: above}
      - {name: n, role: secondary}
#! line 5: studies[0].test.horizn: unknown key: did you mean "horizon"?
