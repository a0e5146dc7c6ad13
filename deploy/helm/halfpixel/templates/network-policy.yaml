{{- with .Values.networkPolicy }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "halfpixel.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "halfpixel.releaseLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would let everyone in. */}}
  ingress:
    {{- with .clients }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{port: grpc}, {port: metrics}]
    {{- end }}
    {{- with .monitoring }}
    - from: {{- toYaml . | nindent 8 }}
      ports: [{port: metrics}]
    {{- end }}
{{- end }}
{{- end }}
