{{- with .Values.grpcRoute }}
{{- if .enabled }}
{{- if not .parentRefs }}{{ fail "grpcRoute.parentRefs must name a Gateway" }}{{ end -}}
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {{- include "halfpixel.metadata" (list $ "") | nindent 2 }}
spec:
  parentRefs: {{- toYaml .parentRefs | nindent 4 }}
  {{- with .hostnames }}
  hostnames: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - backendRefs:
        - name: {{ include "halfpixel.fullname" $ | quote }}
          port: {{ $.Values.service.port }}
{{- end }}
{{- end }}
