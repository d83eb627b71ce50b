monitors:
  - name: m
    source: s
#! line 2: monitors[0].model: is missing. What kind of outcome the value is.
