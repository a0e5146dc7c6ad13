{{- with .Values.autoscaling }}
{{- if .enabled -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "halfpixel.metadata" (list $ "") | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "halfpixel.fullname" $ | quote }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    {{- if eq .metric "cpu" }}
    - type: ContainerResource
      containerResource:
        name: cpu
        container: server
        target: {type: Utilization, averageUtilization: {{ .targetPercent }}}
    {{- else }}
    - type: Pods
      pods:
        metric: {name: halfpixel_utilization_ratio}
        target: {type: AverageValue, averageValue: {{ mul .targetPercent 10 }}m}
    {{- end }}
  behavior:
    # A new pod gets its share of long streams only as they age, in 5 minutes.
    scaleDown:
      stabilizationWindowSeconds: 600
{{- end }}
{{- end }}
