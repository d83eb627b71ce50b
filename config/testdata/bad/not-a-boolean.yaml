monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    blinded: maybe
#! line 4: monitors[0].blinded: "maybe" is neither true nor false
