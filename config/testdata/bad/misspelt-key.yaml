monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    tset: {alpha: 0.01}
#! line 4: monitors[0].tset: unknown key: choose from name, source, by, fields, where, window, arms, model, collection, test, family, selection, loss, detect, blinded, combine, earlier, expire, max_keys, notify, gate, partition, shards
