receivers:
  - name: pager
