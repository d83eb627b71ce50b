monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    selection: {method: empirical-bayes}
#! line 4: monitors[0].selection.method: empirical-bayes learns from many hypotheses, and this monitor has one: add by, or use auto
