monitors:
  - name: m
    model: {type: gaussian, sd: 1}
    collection: {type: bbw}
#! line 4: monitors[0].collection.type: bbw decides between two distributions: use model.type simple, or collection.type kiefer for a mean
