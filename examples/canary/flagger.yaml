# Needs Flagger 1.34 or later, and a mesh or ingress that it can weight.
# Replace TOKEN with a token that has the roles ingest and read:
# Flagger sets no header of its own, but sends the password of a URL.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: checkout
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  service:
    port: 8080
  analysis:
    interval: 1m
    threshold: 5
    stepWeight: 20
    maxWeight: 20  # the monitor's arms.allocation
    webhooks:
      - name: monitord-promote
        type: confirm-promotion
        url: http://flagger:TOKEN@monitord.monitord:9750/api/v1/monitors/checkout/gate/promote
      - name: monitord-rollback
        type: rollback
        url: http://flagger:TOKEN@monitord.monitord:9750/api/v1/monitors/checkout/gate/rollback
