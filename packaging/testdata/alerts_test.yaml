# Ten healthy minutes, after which everything goes wrong.
rule_files: [../alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="monitord"}', values: 1x9 0x90}
      - {series: 'monitord_partition_up', values: 1x9 0x90}
      - {series: 'monitord_lag_messages', values: 0x9 20000+100x90}
      - {series: 'monitord_stream_bytes', values: 25x9 90x90}
      - {series: 'monitord_stream_limit_bytes', values: 100x99}
      - {series: 'monitord_unpublished_records{kind="decision"}', values: 0 3 0x7 2x90}
      - {series: 'monitord_refusals_total', values: 0+1x9 60+50x90}
      - {series: 'monitord_observations_total', values: 0+1000x99}
      - {series: 'monitord_last_observation_timestamp_seconds', values: 0+60x9 540x90}
      - {series: 'monitord_hypotheses{verdict="invalid"}', values: _x10 1x90}
      - {series: 'monitord_hypotheses{verdict="undecided"}', values: 5x99}
      - {series: 'monitord_source_up', values: 1x9 0x90}
      - {series: 'monitord_source_lost_messages_total', values: 0x69 7x30}
      - {series: 'monitord_receiver_up', values: 1x9 0x90}
      - {series: 'monitord_receiver_abandoned_total', values: 0x69 1x30}
      - {series: 'monitord_config_last_reload_successful', values: 1x9 0x90}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples:
          - {labels: '{alertname="MonitordDown"}', value: 1}
          - {labels: '{alertname="MonitordNotCounting"}', value: 1}
          - {labels: '{alertname="MonitordFallingBehind"}', value: 1}
          - {labels: '{alertname="MonitordStreamNearlyFull"}', value: 1}
          - {labels: '{alertname="MonitordDecisionsUnpublished"}', value: 1}
          - {labels: '{alertname="MonitordRefusingObservations"}', value: 1}
          - {labels: '{alertname="MonitordMonitorSilent"}', value: 1}
          - {labels: '{alertname="MonitordInvalidHypotheses"}', value: 1}
          - {labels: '{alertname="MonitordSourceFailing"}', value: 1}
          - {labels: '{alertname="MonitordSourceLosingMessages"}', value: 1}
          - {labels: '{alertname="MonitordReceiverFailing"}', value: 1}
          - {labels: '{alertname="MonitordNotificationsAbandoned"}', value: 1}
          - {labels: '{alertname="MonitordReloadFailed"}', value: 1}
