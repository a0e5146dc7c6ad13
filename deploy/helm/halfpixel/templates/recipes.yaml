{{- with .Values.recipes.files -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "halfpixel.metadata" (list $ "-recipes") | nindent 2 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
