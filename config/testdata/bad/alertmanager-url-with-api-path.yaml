receivers:
  - name: pager
    alertmanager: {url: 'http://localhost:9093/api/v2/alerts'}
#! line 3: receivers[0].alertmanager.url[0]: is the server's address: leave out /api/v2/alerts
