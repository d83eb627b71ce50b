monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    test:
#! line 4: monitors[0].test: is empty: give it a value, or remove it
