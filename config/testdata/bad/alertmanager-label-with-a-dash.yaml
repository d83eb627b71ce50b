receivers:
  - name: pager
    alertmanager: {url: 'http://localhost:9093', labels: {on-call: web}}
#! line 3: receivers[0].alertmanager.labels.on-call: is not a label name: use letters, digits and _, and no digit first
