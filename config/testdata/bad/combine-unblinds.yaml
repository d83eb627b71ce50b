monitors:
  - name: a
    model: {type: gaussian, sd: 1}
    arms: {control: a, treatment: b}
    blinded: true
  - name: b
    model: {type: gaussian, sd: 1}
    arms: {control: a, treatment: b}
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [a, b]
access:
  tokens: [{name: chair, secret: not-a-real-secret-0123, roles: unblinded}]
#! line 4: monitors[0].arms: gaussian takes one sample
#! line 8: monitors[1].arms: gaussian takes one sample
