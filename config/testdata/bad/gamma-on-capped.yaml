monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    loss: {gamma: 0.5}
#! line 4: monitors[0].loss.gamma: applies only to loss.posterior dampened: remove it, or change that
