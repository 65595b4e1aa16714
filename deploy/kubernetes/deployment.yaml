apiVersion: apps/v1
kind: Deployment
metadata:
  name: forewarm-worker
spec:
  # No `replicas`: KEDA sets it, and each apply would undo that.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "3030"
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # A Service named `forewarm` would otherwise set FOREWARM_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: forewarm-worker
      containers:
        - name: worker
          image: forewarm-worker
          ports:
            - { name: http, containerPort: 3030 }
          # REDIS_URL, and any of QUEUE_REDIS_URL and your handlers' own variables.
          envFrom:
            - secretRef: { name: forewarm-worker }
          env:
            # Named, so that a pod does not start without it.
            - name: FOREWARM_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: forewarm-worker, key: FOREWARM_ADMIN_TOKEN }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          # It stays up through an outage of Redis, which no restart would cure.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Add what your handlers need. No CPU limit: a throttled worker renews its leases late.
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # Compiled TypeScript is cached here.
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: {}
