monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    blinded: true
#! line 5: monitors[0].blinded: anyone could read its results: add access.tokens, and give the unblinded role only to those who may see them
