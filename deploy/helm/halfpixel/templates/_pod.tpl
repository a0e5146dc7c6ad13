{{/* What the servers' pods and a batch's have in common. */}}

{{- define "halfpixel.threads" -}}
{{- $cpu := toString .Values.resources.requests.cpu }}
{{- divf (trimSuffix "m" $cpu) (hasSuffix "m" $cpu | ternary 1000 1) | ceil | int }}
{{- end }}

{{/* Under 512Mi, a message of the default 64 MiB would be over a quarter of the budget. */}}
{{- define "halfpixel.memoryBudget" -}}
{{- $limit := .Values.resources.limits.memory }}
{{- $mib := mulf (regexFind "^[0-9.]+" $limit) (hasSuffix "Gi" $limit | ternary 1024 1) | int }}
{{- if lt $mib 512 }}{{ fail (printf "resources.limits.memory: %s is under 512Mi" $limit) }}{{ end }}
{{- div $mib 2 }}MiB
{{- end }}

{{/* The ConfigMap's name, or nothing. */}}
{{- define "halfpixel.recipes" -}}
{{- if and .Values.recipes.files .Values.recipes.existingConfigMap }}
{{- fail "recipes: give either files or existingConfigMap" }}
{{- else if .Values.recipes.files }}
{{- include "halfpixel.fullname" . }}-recipes
{{- else }}
{{- .Values.recipes.existingConfigMap }}
{{- end }}
{{- end }}

{{- define "halfpixel.podAnnotations" -}}
checksum/recipes: {{ toJson .Values.recipes.files | sha256sum | quote }}
{{- with .Values.podAnnotations }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "halfpixel.podSettings" -}}
automountServiceAccountToken: false
# A Service named halfpixel would add variables that look like the server's options.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "runtimeClassName" "nodeSelector" "affinity" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- $tolerations := .Values.tolerations | default list }}
{{- if .Values.gpu.enabled }}
{{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
{{- with $tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "halfpixel.containerSettings" -}}
{{- $tag := print .Chart.AppVersion (.Values.gpu.enabled | ternary "-cuda" "") }}
{{- $resources := deepCopy .Values.resources }}
{{- if .Values.gpu.enabled }}{{ $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}{{ end -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default $tag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml $resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
