monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    where: {site: []}
#! line 4: monitors[0].where.site: lists no value, so no row would count: list some, or remove it
