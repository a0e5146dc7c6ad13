# Prometheus loads this file as it is, for a job named halfpixel. The chart puts in its own job.
groups:
  - name: halfpixel
    rules:
      - alert: HalfpixelDown
        expr: absent(halfpixel_ready{job="halfpixel"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready, or none can be scraped.

      - alert: HalfpixelFailing
        # A caller's own mistakes, such as damaged images, are not counted.
        expr: |
          sum by (namespace, job) (rate(halfpixel_refusals_total{job="halfpixel", reason=~"INTERNAL|OUT_OF_MEMORY|TIMEOUT"}[5m]))
            / sum by (namespace, job) (rate(halfpixel_items_total{job="halfpixel"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of items time out or fail in the server. Its log has the causes.

      - alert: HalfpixelOverloaded
        expr: sum by (namespace, job) (rate(halfpixel_refusals_total{job="halfpixel", reason="OVERLOADED"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls are refused for overload. Add replicas or memory.

      - alert: HalfpixelQueueing
        # An overloaded stream gets no error, so this is its only sign.
        expr: |
          histogram_quantile(0.9, sum by (namespace, job, le) (
            rate(halfpixel_stage_duration_seconds_bucket{job="halfpixel", stage="queue"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A tenth of items wait over a second. Add replicas or memory.

      - alert: HalfpixelSaturated
        expr: avg by (namespace, job) (avg_over_time(halfpixel_utilization_ratio{job="halfpixel"}[5m])) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The threads are over 90% busy. Add replicas.

      - alert: HalfpixelCredentialsUnusable
        expr: halfpixel_credentials_reload_failed{job="halfpixel"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: New credentials cannot be used. The old ones stay in force, but no new replica can start.

      - alert: HalfpixelCertificateExpiring
        expr: (halfpixel_tls_certificate_expiry_timestamp_seconds{job="halfpixel"} - time()) / 86400 < 7
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The server's certificate expires within 7 days.

      - alert: HalfpixelGpuFaulty
        expr: increase(halfpixel_gpu_fallbacks_total{job="halfpixel", reason="fault"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The GPU failed and its work runs on the CPU. Restart the replica.
