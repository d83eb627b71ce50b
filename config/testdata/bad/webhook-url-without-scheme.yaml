receivers:
  - name: hook
    webhook: {url: 'example.com/hook?token=hunter2', secret: whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}
