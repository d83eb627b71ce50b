studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: primary, better: above, arms: {control: a, treatment: c}}
#! line 6: studies[0].metrics[0].arms: applies only to the study as a whole: remove it, or change that
