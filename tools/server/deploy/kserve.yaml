# The volume claim "models" holds moderation/model.onnx and its labels. The image is built from the
# Dockerfile beside this file; put the name that you pushed it under in its place.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: moderation
  annotations:
    # KServe's default mode, Knative, forbids terminationGracePeriodSeconds. Before KServe 0.16,
    # this mode is named RawDeployment.
    serving.kserve.io/deploymentMode: Standard
spec:
  predictor:
    minReplicas: 2
    # Longer than --drain-delay and --drain-timeout together.
    terminationGracePeriodSeconds: 45
    containers:
      - name: kserve-container
        image: infer:0.1.0
        args: [moderation=/mnt/models/model.onnx, --drain-delay=5]
        env:
          - {name: STORAGE_URI, value: "pvc://models/moderation"}
          - {name: PROTOCOL, value: v2}
        ports:
          - {containerPort: 8000, protocol: TCP}
        resources:
          requests: {cpu: "2", memory: 2Gi}
          limits: {cpu: "2", memory: 4Gi}
        startupProbe:
          httpGet: {path: /v2/health/live, port: 8000}
          periodSeconds: 1
          failureThreshold: 60
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8000}
          periodSeconds: 2
        livenessProbe:
          httpGet: {path: /v2/health/live, port: 8000}
          periodSeconds: 10
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          readOnlyRootFilesystem: true
          runAsNonRoot: true
