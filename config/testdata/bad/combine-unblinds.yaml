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
#! line 11: monitors[2].combine[0]: "a" is blinded, and this monitor would reveal it: add blinded: true
