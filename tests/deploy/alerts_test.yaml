# For promtool. Each alert is quiet at the first time given, and fires at the second.
rule_files: [../../deploy/helm/halfpixel/files/alerts.yaml]
evaluation_interval: 1m
tests:
  # One of two replicas is lost, and later the other stops being ready.
  - interval: 1m
    input_series:
      - series: halfpixel_ready{job="halfpixel", instance="a"}
        values: 1x2 stale
      - series: halfpixel_ready{job="halfpixel", instance="b"}
        values: 1x9 0x10
    alert_rule_test:
      - {alertname: HalfpixelDown, eval_time: 9m}
      - alertname: HalfpixelDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica is ready, or none can be scraped.

  # Half of the images are damaged throughout. Later 5% time out.
  - interval: 1m
    input_series:
      - series: halfpixel_items_total{job="halfpixel"}
        values: 0+1000x40
      - series: halfpixel_refusals_total{job="halfpixel", reason="DAMAGED_IMAGE"}
        values: 0+500x40
      - series: halfpixel_refusals_total{job="halfpixel", reason="TIMEOUT"}
        values: 0+1x19 20+50x20
    alert_rule_test:
      - {alertname: HalfpixelFailing, eval_time: 19m}
      - alertname: HalfpixelFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: halfpixel, severity: critical}
            exp_annotations:
              summary: Over 1% of items time out or fail in the server. Its log has the causes.

  # One burst, and later steady refusals.
  - interval: 1m
    input_series:
      - series: halfpixel_refusals_total{job="halfpixel", reason="OVERLOADED"}
        values: 0x4 90x14 90+10x20
    alert_rule_test:
      - {alertname: HalfpixelOverloaded, eval_time: 15m}
      - alertname: HalfpixelOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: halfpixel, severity: warning}
            exp_annotations:
              summary: Calls are refused for overload. Add replicas or memory.

  # Every item waits under a second, and later half of them wait longer.
  - interval: 1m
    input_series:
      - series: halfpixel_stage_duration_seconds_bucket{job="halfpixel", stage="queue", le="1"}
        values: 0+100x19 2000+50x20
      - series: halfpixel_stage_duration_seconds_bucket{job="halfpixel", stage="queue", le="5"}
        values: 0+100x40
      - series: halfpixel_stage_duration_seconds_bucket{job="halfpixel", stage="queue", le="+Inf"}
        values: 0+100x40
    alert_rule_test:
      - {alertname: HalfpixelQueueing, eval_time: 19m}
      - alertname: HalfpixelQueueing
        eval_time: 38m
        exp_alerts:
          - exp_labels: {job: halfpixel, severity: warning}
            exp_annotations:
              summary: A tenth of items wait over a second. Add replicas or memory.

  # One replica is busy, and later both.
  - interval: 1m
    input_series:
      - series: halfpixel_utilization_ratio{job="halfpixel", instance="a"}
        values: 1x50
      - series: halfpixel_utilization_ratio{job="halfpixel", instance="b"}
        values: 0.5x19 0.95x30
    alert_rule_test:
      - {alertname: HalfpixelSaturated, eval_time: 19m}
      - alertname: HalfpixelSaturated
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: halfpixel, severity: warning}
            exp_annotations:
              summary: The threads are over 90% busy. Add replicas.

  # A rotation that is briefly half done, and later a bad file.
  - interval: 1m
    input_series:
      - series: halfpixel_credentials_reload_failed{job="halfpixel", kind="tls"}
        values: 0 1 1 0x6 1x10
    alert_rule_test:
      - {alertname: HalfpixelCredentialsUnusable, eval_time: 2m}
      - alertname: HalfpixelCredentialsUnusable
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: halfpixel, kind: tls, severity: warning}
            exp_annotations:
              summary: New credentials cannot be used. The old ones stay in force, but no new replica can start.

  # It expires in 7 days and 20 minutes.
  - interval: 1m
    input_series:
      - series: halfpixel_tls_certificate_expiry_timestamp_seconds{job="halfpixel"}
        values: 606000x40
    alert_rule_test:
      - {alertname: HalfpixelCertificateExpiring, eval_time: 19m}
      - alertname: HalfpixelCertificateExpiring
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: halfpixel, severity: warning}
            exp_annotations:
              summary: The server's certificate expires within 7 days.

  # Items that are too large for the card, and later a fault.
  - interval: 1m
    input_series:
      - series: halfpixel_gpu_fallbacks_total{job="halfpixel", reason="memory"}
        values: 0+5x20
      - series: halfpixel_gpu_fallbacks_total{job="halfpixel", reason="fault"}
        values: 0x9 1x10
    alert_rule_test:
      - {alertname: HalfpixelGpuFaulty, eval_time: 9m}
      - alertname: HalfpixelGpuFaulty
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: halfpixel, reason: fault, severity: warning}
            exp_annotations:
              summary: The GPU failed and its work runs on the CPU. Restart the replica.
