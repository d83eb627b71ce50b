# The config of the monitord service. docs/config.md describes every key.
# After a change: systemctl reload monitord

monitors:
  # Try it: curl -d '{"arm":"b","value":1}' http://127.0.0.1:9750/api/v1/sources/example/observations
  - name: example
    model: {type: bernoulli}
    arms: {control: a, treatment: b}
