monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    arms: {control: a, treatment: b}
    fields: {covariate: value}
#! line 5: monitors[0].fields.covariate: "value" is also fields.value: name a measure from before randomisation
