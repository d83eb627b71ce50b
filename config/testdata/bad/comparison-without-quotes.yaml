monitors:
  - name: m
    model: {type: t}
    where: {age: >30}
#! line 4: not valid YAML: a comparison needs quotes, as in {age: ">30"}
