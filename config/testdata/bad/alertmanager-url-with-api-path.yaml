receivers:
  - name: pager
    alertmanager: {url: 'http://localhost:9093/api/v2/alerts'}
