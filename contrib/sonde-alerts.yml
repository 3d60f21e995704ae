# Alert rules for Sonde's Prometheus files. The times suit a probe that runs every 15 minutes.
groups:
  - name: sonde
    rules:
      - alert: SondeProbeFailing
        expr: sonde_success == 0
        for: 35m
        labels: {severity: warning}
        annotations:
          summary: "sonde-{{ $labels.probe }} to {{ $labels.target }} keeps failing"

      - alert: SondeProbeStale
        expr: time() - sonde_last_run_timestamp_seconds > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: "sonde-{{ $labels.probe }} to {{ $labels.target }} has stopped running"

      # From the file that sonde-run's [prometheus] keeps.
      - alert: SondeAlarm
        expr: sonde_alarm_info == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.value }} from {{ $labels.source_alias }} to {{ $labels.target_alias }} is worse than usual"

      # A lower bound says that a host was slow, not the path.
      - alert: SondeThroughputDropped
        expr: >
          sonde_tcp_throughput_bytes_per_second
          < 0.5 * quantile_over_time(0.5, sonde_tcp_throughput_bytes_per_second[7d])
          unless sonde_lower_bound == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "TCP to {{ $labels.target }} is below half its usual rate"

      - alert: SondePathNearlyFull
        expr: >
          sonde_abw_available_bytes_per_second < 0.1 * sonde_abw_capacity_bytes_per_second
          unless sonde_lower_bound == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Less than a tenth of the path to {{ $labels.target }} is free"

      - alert: SondePacketLoss
        expr: avg_over_time(sonde_idle_rtt_loss_ratio[1h]) > 0.01
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The idle path to {{ $labels.target }} loses over 1% of packets"
