# One NATS server that holds the bits in memory only. The replicas make their own streams in it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rngwatch-nats
data:
  nats.conf: |
    listen: "0.0.0.0:4222"
    http: "0.0.0.0:8222"
    jetstream {
      store_dir: "/tmp/nats"
      max_memory_store: 768MB  # 256 MiB for each replica's stream, and room for a third
      max_file_store: 0
    }
    authorization {
      users: [
        {user: rngwatch, password: $WATCH_PASSWORD}
        # A device may hear the answers to requests, such as acknowledgements, but no bits.
        {user: device, password: $DEVICE_PASSWORD, permissions: {publish: "rng.>", subscribe: "_INBOX.*.*"}}
      ]
    }
---
apiVersion: v1
kind: Service
metadata:
  name: rngwatch-nats
spec:
  selector: {app.kubernetes.io/name: rngwatch-nats}
  ports:
    - {name: client, port: 4222}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rngwatch-nats
spec:
  replicas: 1
  strategy: {type: Recreate}  # two servers at once would each hold a part of the messages
  selector:
    matchLabels: {app.kubernetes.io/name: rngwatch-nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rngwatch-nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2.10-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: WATCH_SECRET
              valueFrom: {secretKeyRef: {name: rngwatch, key: watch-password}}
            - name: DEVICE_SECRET
              valueFrom: {secretKeyRef: {name: rngwatch, key: device-password}}
            # NATS parses a variable as config, so a bare password such as 12k4 would be a mistake.
            - {name: WATCH_PASSWORD, value: "'$(WATCH_SECRET)'"}
            - {name: DEVICE_PASSWORD, value: "'$(DEVICE_SECRET)'"}
          ports:
            - {name: client, containerPort: 4222}
            - {name: monitor, containerPort: 8222}
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: rngwatch-nats}
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
