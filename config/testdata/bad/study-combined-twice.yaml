monitors:
  - name: m
    combine: [north, south]
    model: {type: t}
  - {name: north, model: {type: t}, earlier: [{estimate: 1, std_err: 0.5}]}
  - {name: south, model: {type: t}, earlier: [{estimate: 1, std_err: 0.5}]}
#! line 3: monitors[0].combine[1]: "north" and "south" list the same earlier study, whose evidence would count twice: keep it in one of them
