monitors:
  - name: m
    model: {type: gaussian, sd: 1}
---
monitors:
  - name: m
    model: {type: gaussian, sd: 1}
#! line 4: a second YAML document starts here: remove the --- and put all monitors in one list
