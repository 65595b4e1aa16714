# Prometheus alert rules. The runbook in docs/production.md says what to do about each.
groups:
  - name: forewarm
    rules:
      - alert: ForewarmNoWorker
        expr: |
          absent(forewarm_worker_ready)
          or (
            sum by (pattern, key_version) (rate(forewarm_misses_total[5m])) > 0
            unless on (pattern, key_version) forewarm_load_seconds_count
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No worker {{ with $labels.pattern }}serves {{ . }}{{ else }}is being scraped{{ end }}"

      - alert: ForewarmWorkerNotReady
        expr: forewarm_worker_ready == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The worker at {{ $labels.instance }} takes no jobs"

      - alert: ForewarmLoadsFailing
        expr: |
          sum by (pattern) (rate(forewarm_loads_total{outcome="failed"}[5m]))
          / sum by (pattern) (rate(forewarm_queue_seconds_count[5m])) > 0.05
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Over 5% of the loads of {{ $labels.pattern }} fail"

      - alert: ForewarmFallingBehind
        expr: |
          max by (origin) (forewarm_oldest_job_age_seconds) > 30
          unless on (origin) forewarm_queue_paused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Jobs for {{ $labels.origin }} wait more than 30 s"

      - alert: ForewarmQueuePaused
        expr: max by (origin) (forewarm_queue_paused) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The queue of {{ $labels.origin }} is paused"

      # A reader learns of a pattern at its first read, so its series may appear with errors counted already.
      # Such a series counts in full, where increase() would leave out its first sample.
      - alert: ForewarmReadsFailing
        expr: |
          sum by (pattern) (
            (forewarm_reads_total{result="error"} unless forewarm_reads_total offset 5m)
            or increase(forewarm_reads_total{result="error"}[5m])
          )
          / sum by (pattern) (
            (forewarm_reads_total unless forewarm_reads_total offset 5m) or increase(forewarm_reads_total[5m])
          ) > 0.01
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Over 1% of the reads of {{ $labels.pattern }} fail"

      - alert: ForewarmReadsWaiting
        expr: |
          sum by (pattern) (rate(forewarm_wait_seconds_count[5m]))
          / sum by (pattern) (rate(forewarm_reads_total[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Over 10% of the reads of {{ $labels.pattern }} wait for a worker"

      - alert: ForewarmWorkRepeated
        expr: |
          (
            sum by (pattern) (rate(forewarm_discarded_writes_total[5m]))
            + sum by (pattern) (rate(forewarm_lease_takeovers_total[5m]))
          )
          / sum by (pattern) (rate(forewarm_queue_seconds_count[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 10% of the loads of {{ $labels.pattern }} are thrown away or begun again"
