monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    loss: {type: squared, cuts: [0]}
#! line 4: monitors[0].loss.type: cuts and actions make a table: set type to table, or remove them
