monitors:
  - name: m
    model: {type: t}
#! line 3: not valid YAML: mapping values are not allowed in this context: line 2 has a non-breaking space; type it again as a plain space
