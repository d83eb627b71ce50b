monitors:
  - name: m
    model: {type: gaussian, sd: 1
    test: {alpha: 0.05}
#! line 4: not valid YAML: did not find expected ',' or '}' while parsing a flow mapping that starts on line 3: check the indentation, brackets and quotes
