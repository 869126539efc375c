# SPDX-License-Identifier: MIT
# Example alerts on the metrics of `ktrace watch --metrics`. Set the thresholds for your own VMs.
groups:
  - name: ktrace
    rules:
      - alert: VmRequestsAreSlow
        expr: histogram_quantile(0.99, rate(ktrace_request_duration_seconds_bucket[5m])) > 0.05
        for: 10m
        annotations:
          summary: "The p99 of {{ $labels.vm }} is {{ $value | humanizeDuration }}."
      - alert: VmWaitsForCpus
        expr: rate(ktrace_vcpu_seconds_total{layer="preempted"}[5m]) > 0.2
        for: 10m
        annotations:
          summary: "The vCPUs of {{ $labels.vm }} are kept waiting for the host's CPUs."
      - alert: VmHasIncidents
        expr: increase(ktrace_incidents_total[10m]) > 0
        annotations:
          summary: "{{ $labels.vm }} has new incidents of the kind {{ $labels.kind }}."
      - alert: VmLosesEvents
        expr: rate(ktrace_lost_events_total[5m]) > 0
        for: 15m
        annotations:
          summary: "Events of {{ $labels.vm }} are being lost or held back."
      - alert: KtraceCannotSaveIncidents
        expr: increase(ktrace_watch_failed_incidents_total[10m]) > 0
        annotations:
          summary: "ktrace watch cannot write to its folder."
      - alert: KtraceWatchIsDown
        expr: time() - ktrace_watch_update_timestamp_seconds > 120
        annotations:
          summary: "ktrace watch has stopped updating its metrics."
