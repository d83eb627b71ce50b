monitors:
  - name: m
    model: {type: t}
