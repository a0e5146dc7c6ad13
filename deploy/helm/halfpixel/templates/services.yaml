apiVersion: v1
kind: Service
metadata:
  {{- include "halfpixel.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "halfpixel.serverLabels" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: {{ empty .Values.tls.existingSecret | ternary "kubernetes.io/h2c" "https" }}
---
# Its name has an address for each ready pod. Only it has the metrics port, which is open to anyone
# who reaches it and so must stay off a load balancer.
apiVersion: v1
kind: Service
metadata:
  {{- include "halfpixel.metadata" (list . "-headless" (dict "app.kubernetes.io/component" "headless")) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "halfpixel.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
