monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
    by: [arm]
#! line 5: monitors[0].by[0]: "arm" is the arm, so no hypothesis would see both arms: remove it
