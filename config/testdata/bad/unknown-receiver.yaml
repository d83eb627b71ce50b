monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    notify: [pager]
#! line 4: monitors[0].notify[0]: no receiver is named "pager": there are none to choose from
