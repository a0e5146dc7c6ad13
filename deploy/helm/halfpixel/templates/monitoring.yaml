{{- $job := printf "%s-headless" (include "halfpixel.fullname" .) }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "halfpixel.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "halfpixel.releaseLabels" . | nindent 6 }}
      app.kubernetes.io/component: headless
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "halfpixel.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- /* The operator names a job after its Service. */}}
  {{- $selector := printf "job=%q, namespace=%q" $job .Release.Namespace }}
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"halfpixel\"" $selector | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "halfpixel.metadata" (list . "-dashboard" .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  halfpixel.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
