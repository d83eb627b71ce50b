monitors:
  - name: m
    model: {type: bounded, min: 5, max: 0}
    test: {null_value: 1}
#! line 3: monitors[0].model.type: there is no model "bounded"
