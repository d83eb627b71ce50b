monitors:
  - name: my test
    model: {type: gaussian, sd: 1}
#! line 2: monitors[0].name: "my test" is not a valid name: use up to 64 letters, digits, - and _
