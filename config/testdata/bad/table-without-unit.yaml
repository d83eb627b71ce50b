monitors:
  - name: m
    model: {type: t}
    rows: table
#! line 4: monitors[0].rows: table needs to know whose row is whose: set fields.unit
