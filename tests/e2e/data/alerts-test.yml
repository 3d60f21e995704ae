rule_files: [../../../contrib/sonde-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sonde_success{target="down"}', values: 0x600}
      - {series: 'sonde_success{target="blip"}', values: 1x580 0x20}
      - {series: 'sonde_last_run_timestamp_seconds{target="dead"}', values: 0x600}
      - {series: 'sonde_last_run_timestamp_seconds{target="live"}', values: 0+60x600}
      - {series: 'sonde_tcp_throughput_bytes_per_second{target="slow"}', values: 100x500 30x100}
      - {series: 'sonde_tcp_throughput_bytes_per_second{target="host"}', values: 100x500 30x100}
      - {series: 'sonde_lower_bound{target="host"}', values: 1x600}
      - {series: 'sonde_abw_available_bytes_per_second{target="full"}', values: 5x600}
      - {series: 'sonde_abw_capacity_bytes_per_second{target="full"}', values: 100x600}
      - {series: 'sonde_idle_rtt_loss_ratio{target="lossy"}', values: 0.02x600}
      - {series: 'sonde_alarm_info{target="worse"}', values: 1x600}
    promql_expr_test:
      - expr: count by (alertname, target) (ALERTS{alertstate="firing"})
        eval_time: 10h
        exp_samples:
          - {labels: '{alertname="SondeProbeFailing", target="down"}', value: 1}
          - {labels: '{alertname="SondeProbeStale", target="dead"}', value: 1}
          - {labels: '{alertname="SondeThroughputDropped", target="slow"}', value: 1}
          - {labels: '{alertname="SondePathNearlyFull", target="full"}', value: 1}
          - {labels: '{alertname="SondePacketLoss", target="lossy"}', value: 1}
          - {labels: '{alertname="SondeAlarm", target="worse"}', value: 1}
