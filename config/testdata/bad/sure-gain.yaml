monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    loss: {cuts: [0], actions: {ship: [-1, -2], hold: [0, 0]}}
#! line 4: monitors[0].loss: action "ship": it promises a sure gain: its loss must be at least 0 for some value of the parameter
