monitors:
  - {name: trial, model: {type: t}, blinded: true, notify: [hook]}
receivers:
  - {name: hook, webhook: {url: 'https://example.com/hook', secret: whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}}
access:
  tokens: [{name: dmc, secret: 0123456789abcdef, roles: [unblinded]}]
#! line 2: monitors[0].notify: a notification would reveal a blinded monitor's verdict: remove notify or blinded
