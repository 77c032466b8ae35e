# Each replica reads the file that has its pod's name, and so has subjects of its own.
# To add one, add a file with new subjects and raise `replicas`. Do not autoscale.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rngwatch
data:
  rngwatch-0.yaml: |
    limits: {total_buffer: 512MiB}
    sources:
      - url: nats://rngwatch@rngwatch-nats:4222/rng.east.>
        password_env: WATCH_PASSWORD
        max_age: 5min  # how long the bits are held, and so how long a restart may take
  rngwatch-1.yaml: |
    limits: {total_buffer: 512MiB}
    sources:
      - url: nats://rngwatch@rngwatch-nats:4222/rng.west.>
        password_env: WATCH_PASSWORD
        max_age: 5min
---
# Gives each replica a name to scrape: rngwatch-0.rngwatch:19790, and so on.
apiVersion: v1
kind: Service
metadata:
  name: rngwatch
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: rngwatch}
  ports:
    - {name: http, port: 19790}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rngwatch
spec:
  serviceName: rngwatch
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: rngwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rngwatch}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rngwatch
          image: rngwatch:0.2.0  # build deploy/Dockerfile, and name your registry here
          args:
            - run
            - --config=/etc/rngwatch/$(POD_NAME).yaml
            - --listen=0.0.0.0:19790
            - --password-file=/run/secrets/rngwatch/http-password
            - --state=/var/lib/rngwatch/state
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: WATCH_PASSWORD
              valueFrom: {secretKeyRef: {name: rngwatch, key: watch-password}}
            - {name: NUMBA_CACHE_DIR, value: /var/lib/rngwatch/cache}
          ports:
            - {name: http, containerPort: 19790}
          # The probes are about the daemon. A failed generator restarts nothing.
          startupProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 60  # a first start has to compile
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/rngwatch, readOnly: true}
            - {name: password, mountPath: /run/secrets/rngwatch, readOnly: true}
            - {name: data, mountPath: /var/lib/rngwatch}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: rngwatch}
        - name: password
          secret:
            secretName: rngwatch
            items: [{key: http-password, path: http-password}]
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
