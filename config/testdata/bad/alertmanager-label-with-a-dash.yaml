receivers:
  - name: pager
    alertmanager: {url: 'http://localhost:9093', labels: {on-call: web}}
