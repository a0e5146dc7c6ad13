{{- define "halfpixel.batchSpec" -}}
{{- $batch := .Values.batch }}
{{- $recipes := include "halfpixel.recipes" . }}
{{- $labels := include "halfpixel.releaseLabels" . | fromYaml | merge (dict "app.kubernetes.io/component" "batch") }}
{{- if not $batch.args }}{{ fail "batch.args must give a recipe, such as --preset=imagenet" }}{{ end -}}
completionMode: Indexed
completions: {{ $batch.shards }}
# A shard that fails is resumed, and does not stop the others.
backoffLimitPerIndex: 2
podReplacementPolicy: Failed
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    # Wrong flags are wrong for every shard.
    - action: FailJob
      onExitCodes: {containerName: resize, operator: In, values: [2]}
template:
  metadata:
    labels: {{- merge $labels (.Values.podLabels | default dict) | toYaml | nindent 6 }}
    annotations: {{- include "halfpixel.podAnnotations" . | nindent 6 }}
  spec:
    {{- include "halfpixel.podSettings" . | nindent 4 }}
    restartPolicy: Never
    containers:
      - name: resize
        {{- include "halfpixel.containerSettings" . | nindent 8 }}
        command: [halfpixel, resize]
        args:
          - {{ printf "/data/%s" $batch.input | quote }}
          - {{ printf "--output=/data/%s/" $batch.output | quote }}
          - --shard=$(JOB_COMPLETION_INDEX)/{{ $batch.shards }}
          - {{ printf "--report=/data/%s/report-$(JOB_COMPLETION_INDEX).jsonl" $batch.output | quote }}
          - --resume
          - --threads={{ include "halfpixel.threads" . }}
          {{- toYaml $batch.args | nindent 10 }}
        {{- if .Values.gpu.enabled }}
        env:
          - {name: HALFPIXEL_EXPERIMENTAL_AUTO_GPU, value: "1"}
        {{- end }}
        volumeMounts:
          - {name: data, mountPath: /data}
          - {name: tmp, mountPath: /tmp}
          {{- if $recipes }}
          - {name: recipes, mountPath: /etc/halfpixel/recipes, readOnly: true}
          {{- end }}
    volumes:
      - name: data
        persistentVolumeClaim:
          claimName: {{ required "batch.existingClaim must name a volume claim" $batch.existingClaim | quote }}
      - {name: tmp, emptyDir: {}}
      {{- with $recipes }}
      - {name: recipes, configMap: {name: {{ quote . }}}}
      {{- end }}
{{- end }}

{{- with .Values.batch }}
{{- if .enabled }}
{{- $spec := include "halfpixel.batchSpec" $ }}
{{- /* A Job cannot be changed, so other settings make another Job. */}}
{{- $suffix := print "-batch-" (sha256sum $spec | trunc 8) }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "halfpixel.metadata" (list $ $suffix) | nindent 2 }}
spec:
  parallelism: {{ kindIs "invalid" .parallelism | ternary .shards .parallelism }}
  {{- $spec | nindent 2 }}
{{- end }}
{{- end }}
