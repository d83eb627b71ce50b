name: m
model: {type: gaussian, sd: 1}
#! line 1: name: unknown key: it belongs at monitors.name
#! line 2: model: unknown key: it belongs at monitors.model
