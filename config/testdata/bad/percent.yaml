monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test: {alpha: 5%}
#! line 4: monitors[0].test.alpha: "5%" is not a finite number: write it as 0.05 or 10000
