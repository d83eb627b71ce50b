receivers:
  - name: pager
#! line 2: receivers[0]: has nowhere to send to: add alertmanager or webhook
