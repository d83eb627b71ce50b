monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    fields: {unit: user}
    window: {length: 7}
#! line 5: monitors[0].window.length: "7" is not a length of time up to 30 years: write a number and a unit, such as 30s, 15m, 12h, 7d or 2w
