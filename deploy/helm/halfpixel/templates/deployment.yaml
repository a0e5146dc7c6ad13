{{- $recipes := include "halfpixel.recipes" . }}
{{- $tls := .Values.tls.existingSecret }}
{{- $tokens := .Values.tokens.existingSecret }}
{{- if and .Values.tls.requireClientCertificate (not $tls) }}
{{- fail "tls.requireClientCertificate needs tls.existingSecret" }}
{{- end }}
{{- $selector := dict "matchLabels" (include "halfpixel.serverLabels" . | fromYaml) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "halfpixel.metadata" (list . "") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  selector: {{- toYaml $selector | nindent 4 }}
  # Time for a balancer to find a new pod before an old one leaves.
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      maxSurge: 25%
      # There may be no spare GPU for a new pod until an old one has gone.
      maxUnavailable: {{ .Values.gpu.enabled | ternary 1 0 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector.matchLabels (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- include "halfpixel.podAnnotations" . | nindent 8 }}
    spec:
      {{- include "halfpixel.podSettings" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.shutdown.preStopSeconds .Values.shutdown.drainSeconds 5 }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ merge (dict) . (dict "labelSelector" $selector "matchLabelKeys" (list "pod-template-hash")) | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - name: server
          {{- include "halfpixel.containerSettings" . | nindent 10 }}
          command: [halfpixel-server]
          {{- with .Values.extraArgs }}
          args: {{- toYaml . | nindent 12 }}
          {{- end }}
          # Variables and not flags, so that extraArgs can override them.
          env:
            - {name: HALFPIXEL_LISTEN, value: "0.0.0.0:50051"}
            - {name: HALFPIXEL_METRICS_LISTEN, value: "0.0.0.0:9464"}
            - {name: HALFPIXEL_THREADS, value: "{{ include "halfpixel.threads" . }}"}
            - {name: HALFPIXEL_MEMORY_BUDGET, value: {{ include "halfpixel.memoryBudget" . }}}
            - {name: HALFPIXEL_DRAIN_TIMEOUT, value: {{ .Values.shutdown.drainSeconds }}s}
            {{- if .Values.gpu.enabled }}
            - {name: HALFPIXEL_EXPERIMENTAL_AUTO_GPU, value: "1"}
            {{- end }}
            {{- if $recipes }}
            - {name: HALFPIXEL_RECIPES, value: /etc/halfpixel/recipes}
            {{- end }}
            {{- if $tls }}
            - {name: HALFPIXEL_TLS_CERT, value: /etc/halfpixel/tls/tls.crt}
            - {name: HALFPIXEL_TLS_KEY, value: /etc/halfpixel/tls/tls.key}
            {{- end }}
            {{- if .Values.tls.requireClientCertificate }}
            - {name: HALFPIXEL_TLS_CLIENT_CA, value: /etc/halfpixel/tls/ca.crt}
            {{- end }}
            {{- if $tokens }}
            - {name: HALFPIXEL_TOKEN_FILE, value: /etc/halfpixel/tokens/tokens}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Over HTTP, because the kubelet's gRPC probes cannot use TLS.
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          {{- with .Values.shutdown.preStopSeconds }}
          lifecycle:
            preStop:
              sleep: {seconds: {{ . }}}
          {{- end }}
          {{- if or $recipes $tls $tokens }}
          volumeMounts:
            {{- range $name, $source := dict "recipes" $recipes "tls" $tls "tokens" $tokens }}
            {{- if $source }}
            - {name: {{ $name }}, mountPath: /etc/halfpixel/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- with $recipes }}
        - {name: recipes, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with $tls }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $tokens }}
        - {name: tokens, secret: {secretName: {{ quote . }}}}
        {{- end }}
          {{- end }}
