{{- define "halfpixel.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for "-batch-HASH-INDEX", which ends the longest host name. */}}
{{- define "halfpixel.fullname" -}}
{{- $name := include "halfpixel.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "halfpixel.releaseLabels" -}}
app.kubernetes.io/name: {{ include "halfpixel.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Selects the servers, and not a batch's pods. */}}
{{- define "halfpixel.serverLabels" -}}
{{ include "halfpixel.releaseLabels" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* An object's metadata, from (list $ NAME_SUFFIX [MORE_LABELS]). */}}
{{- define "halfpixel.metadata" -}}
{{- $ := first . -}}
name: {{ print (include "halfpixel.fullname" $) (index . 1) | quote }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "halfpixel.releaseLabels" $ | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version | replace "+" "_" }}
  {{- range slice . 2 }}
  {{- with . }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
{{- end }}
