monitors:
  - name: m
    model: {type:gaussian}
#! line 3: monitors[0].model.type:gaussian: unknown key: put a space after the colon, as in type: gaussian
