monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    loss: {cuts: [0], actions: {ship: [1]}}
#! line 4: monitors[0].loss: action "ship" needs 2 losses, one for each region, but has 1
