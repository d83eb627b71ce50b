monitors:
  - name: m
    model: {type: t}
    where: {age: "<18 >65"}
#! line 4: monitors[0].where.age: no number is "<18 >65": for either of two comparisons, list them, as in ["<18", ">65"]
