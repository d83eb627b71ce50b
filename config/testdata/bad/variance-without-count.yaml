monitors:
  - name: m
    model: {type: t}
    fields: {variance: v}
