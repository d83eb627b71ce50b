monitors:
  - name: m
    model: {type: gaussian}
#! line 3: monitors[0].model.sd: gaussian needs the known standard deviation; if it is not known, use model.type t
