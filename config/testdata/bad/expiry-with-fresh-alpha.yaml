monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    by: [user]
    expire: 1d
    family: {error: none}
#! line 5: monitors[0].expire: a key that came back would get fresh alpha: remove family.size and family.error none, so that each new key takes a share of what is left
