monitors:
  name: m
  model: {type: gaussian, sd: 1}
#! line 1: monitors: takes a list: start each item with a dash, or put them in [ ]
