monitors:
  - name: m
    model: {type: t}
    rows: table
