monitors:
  - name: m
    model: {type: logrank}
    arms: {control: a, treatment: b}
    fields: {value: CNSR, duration: AVAL}
#! line 3: monitors[0].model.event: is missing: which value of CNSR is the event? If 0 is, as in CDISC's CNSR, write event: 0 and censored: 1; if 1 is, write event: 1
