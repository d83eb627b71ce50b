monitors:
  - name: m
    model: {type: mean}
    arms: {control: a, treatment: b}
    assignment: {source: exposures}
