monitors:
  - name: m
    model: {type: gaussian, sd: 1}
  - name: m
    model: {type: gaussian, sd: 1}
#! line 4: monitors[1].name: "m" is also the name on line 2: rename one of them
