monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    collection: {type: likelihood-ratio}
    test: {effect: 0.3, margin: 0.3}
#! line 5: monitors[0].test.margin: likelihood-ratio can't rule out a margin that is no further out than test.effect: use the default collection, or model.type simple
