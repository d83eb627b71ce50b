receivers:
  - name: hook
    webhook: {url: 'https://example.com/hook', secret: hunter2}
#! line 3: receivers[0].webhook.secret: is not whsec_ and the base64 of 24 to 64 bytes: make one with `echo whsec_$(openssl rand -base64 32)`
