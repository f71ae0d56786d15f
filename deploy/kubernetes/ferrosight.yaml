apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ferrosight
spec:
  serviceName: ferrosight
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: ferrosight }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ferrosight }
    spec:
      affinity:
        podAntiAffinity:
          # One pod to a node. When a node fails, its stations may share another.
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: ferrosight }
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: ferrosight
          image: ferrosight
          args: [serve, /etc/ferrosight/$(POD_NAME).toml]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          envFrom:
            - secretRef: { name: ferrosight }
          ports:
            - { name: http, containerPort: 8000 }
            - { name: modbus, containerPort: 5020 }
            - { name: opcua, containerPort: 4840 }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 3
          resources:
            # No CPU limit: being throttled makes frames late. For a GPU, use the cuda image and nvidia.com/gpu: 1.
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/ferrosight, readOnly: true }
            - { name: data, mountPath: /var/lib/ferrosight }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: ferrosight }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
---
# Gives each pod a name, such as ferrosight-0.ferrosight, and lets Prometheus find them all.
apiVersion: v1
kind: Service
metadata:
  name: ferrosight
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: ferrosight }
  ports:
    - { name: http, port: 8000 }
---
# A fixed address for the PLCs of one pod. Copy it for each pod that a PLC reads.
apiVersion: v1
kind: Service
metadata:
  name: ferrosight-0-plc
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the PLC's own address, which modbus.allow needs
  loadBalancerSourceRanges: [192.0.2.0/24]
  selector: { statefulset.kubernetes.io/pod-name: ferrosight-0 }
  ports:
    - { name: modbus, port: 502, targetPort: modbus }
    - { name: opcua, port: 4840, targetPort: opcua }
