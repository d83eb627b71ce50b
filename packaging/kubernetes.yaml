# One monitord with its embedded NATS. Build the image from the Dockerfile and name it below, then:
#
#   kubectl create secret generic monitord \
#     --from-literal=admin=$(openssl rand -hex 24) \
#     --from-literal=ingest=$(openssl rand -hex 24) \
#     --from-literal=read=$(openssl rand -hex 24)
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: monitord
data:
  monitord.yaml: |
    monitors:
      - name: example
        model: {type: bernoulli}
        arms: {control: a, treatment: b}
    access:
      tokens:
        - {name: admin, secret: {file: /etc/monitord-tokens/admin}, roles: [admin]}
        - {name: ingest, secret: {file: /etc/monitord-tokens/ingest}, roles: [ingest]}
        - {name: read, secret: {file: /etc/monitord-tokens/read}, roles: [read]}
---
apiVersion: v1
kind: Service
metadata:
  name: monitord
  labels: {app.kubernetes.io/name: monitord}
spec:
  selector: {app.kubernetes.io/name: monitord}
  ports:
    - {name: http, port: 9750, targetPort: http}
    - {name: nats, port: 4222, targetPort: nats}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: monitord
spec:
  # A second replica would be a separate monitord with half of the data. To scale out, use an outside NATS.
  replicas: 1
  serviceName: monitord
  selector:
    matchLabels: {app.kubernetes.io/name: monitord}
  template:
    metadata:
      labels: {app.kubernetes.io/name: monitord}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitord
          image: monitord:dev
          args:
            - serve
            - --config=/etc/monitord/monitord.yaml
            - --data=/var/lib/monitord/data
            - --listen=0.0.0.0:9750
            - --nats-listen=0.0.0.0:4222
            - --log-format=json
          ports:
            - {name: http, containerPort: 9750}
            - {name: nats, containerPort: 4222}
          # Ready means able to store, so a partition that has stopped turns no publisher away.
          # There is no liveness probe: what /-/healthy reports is a break in the stream, which no restart mends.
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/monitord}
            - {name: config, mountPath: /etc/monitord, readOnly: true}
            - {name: tokens, mountPath: /etc/monitord-tokens, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: monitord}}
        - {name: tokens, secret: {secretName: monitord}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
