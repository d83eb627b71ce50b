monitors:
  - name: m
    model: {type: t}
    where: {age: "<18 >65"}
