receivers:
  - name: hook
    webhook: {url: 'example.com/hook?token=hunter2', secret: whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}
#! line 3: receivers[0].webhook.url: is not a URL that starts with http:// or https:// and a host
