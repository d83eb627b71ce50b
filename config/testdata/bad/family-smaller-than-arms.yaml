monitors:
  - name: m
    model: {type: bernoulli}
    arms: {control: a, treatment: [b, c, d]}
    family: {size: 2}
#! line 5: monitors[0].family.size: is less than the 3 treatments, each of which is a hypothesis
