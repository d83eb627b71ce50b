# Needs Argo Rollouts 1.8 or later, a traffic router (here NGINX), the two Services and the Ingress named below,
# and a Secret monitord-gate whose key `token` has the roles ingest and read.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: monitord-gate
spec:
  args:
    - name: monitor
    - name: release
    - name: token
      valueFrom:
        secretKeyRef: {name: monitord-gate, key: token}
  metrics:
    - name: monitord
      interval: 1m
      count: 60
      inconclusiveLimit: 60
      failureLimit: 0
      # Argo asks every 10 seconds while monitord is down. This outlasts ten minutes of that; the default, 40 seconds.
      consecutiveErrorLimit: 60
      # Without this, Argo would promote a release after 60 undecided answers. With it, they pause the rollout.
      consecutiveSuccessLimit: 1
      successCondition: result == "pass"
      failureCondition: result == "fail"
      provider:
        web:
          method: POST
          url: "http://monitord.monitord:9750/api/v1/monitors/{{args.monitor}}/gate?release={{args.release}}"
          headers:
            - {key: Authorization, value: "Bearer {{args.token}}"}
          jsonPath: "{$.verdict}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  replicas: 5
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - {name: checkout, image: "registry.example/checkout:1.0"}
  strategy:
    canary:
      stableService: checkout
      canaryService: checkout-canary
      trafficRouting:
        nginx: {stableIngress: checkout}
      steps:
        - setWeight: 20  # the monitor's arms.allocation
        - pause: {duration: 1m}  # until the router sends that share, and reports from before it are in
        - analysis:
            templates:
              - templateName: monitord-gate
            args:
              - {name: monitor, value: checkout}
              - name: release
                valueFrom: {podTemplateHashValue: Latest}
