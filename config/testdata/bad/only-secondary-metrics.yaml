studies:
  - name: s
    arms: {control: a, treatment: b}
    model: {type: bernoulli}
    metrics:
      - {name: m, role: secondary}
#! line 5: studies[0].metrics: nothing could decide the study: give a metric the role primary or guardrail
