monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    detect: {season: 1d}
#! line 4: monitors[0].detect.season: applies only to model.type rank: remove it, or change that
