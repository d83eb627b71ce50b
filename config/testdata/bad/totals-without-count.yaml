monitors:
  - name: m
    model: {type: t}
    rows: totals
#! line 4: monitors[0].rows: totals needs to know how many observations a total covers: set fields.count
