receivers:
  - name: hook
    webhook: {url: 'https://example.com/hook', secret: hunter2}
