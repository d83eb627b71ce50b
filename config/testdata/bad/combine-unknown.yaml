monitors:
  - name: north
    model: {type: gaussian, sd: 1}
  - name: m
    model: {type: gaussian, sd: 1}
    combine: [nroth]
#! line 6: monitors[1].combine[0]: no monitor is named "nroth": did you mean "north"?
