# Prometheus rules that watch monitord itself. Its own alarms go straight to Alertmanager: see docs/alerts.md.
# They take the scrape job to be named monitord.
groups:
  - name: monitord
    rules:
      - alert: MonitordDown
        expr: up{job="monitord"} == 0 or absent(up{job="monitord"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: monitord can't be scraped. While it is down no alarm is raised, and firing ones lapse after an hour.

      - alert: MonitordNotCounting
        expr: monitord_partition_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} counts nothing. Run monitord status for the reason.

      - alert: MonitordFallingBehind
        expr: monitord_lag_messages > 10000 and deriv(monitord_lag_messages[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} is {{ $value | humanize }} messages behind, and not catching up.

      - alert: MonitordStreamNearlyFull
        expr: monitord_stream_bytes / monitord_stream_limit_bytes > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The observation stream is {{ $value | humanizePercentage }} full. When it is full, publishers are turned away.

      - alert: MonitordDecisionsUnpublished
        expr: min_over_time(monitord_unpublished_records{kind="decision"}[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Decisions of partition {{ $labels.partition }} are waiting to be published. Check NATS.

      - alert: MonitordRefusingObservations
        expr: |
          sum by (job, monitor) (rate(monitord_refusals_total[15m]))
            > 0.01 * sum by (job, monitor) (rate(monitord_observations_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Monitor {{ $labels.monitor }} refuses more than one row for each hundred that it accepts. Run monitord refusals.

      # Leave out the monitors whose data comes less often, such as a trial's.
      - alert: MonitordMonitorSilent
        expr: time() - max by (job, monitor) (monitord_last_observation_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: Monitor {{ $labels.monitor }} has had no observation for {{ $value | humanizeDuration }}.

      - alert: MonitordInvalidHypotheses
        expr: sum by (job, monitor) (monitord_hypotheses{verdict="invalid"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A guard has fired in monitor {{ $labels.monitor }}. Run monitord status for the reason.

      - alert: MonitordSourceFailing
        expr: monitord_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} can't be read. Run monitord status for the reason.

      - alert: MonitordSourceLosingMessages
        expr: increase(monitord_source_lost_messages_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Source {{ $labels.source }} has lost messages or steps. The daemon's log has the cause.

      - alert: MonitordReceiverFailing
        expr: monitord_receiver_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Receiver {{ $labels.receiver }} takes no notifications, or has left the config with some waiting. They are kept for three days.

      - alert: MonitordNotificationsAbandoned
        expr: increase(monitord_receiver_abandoned_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Notifications for receiver {{ $labels.receiver }} were given up. Run monitord decisions to see what it missed.

      - alert: MonitordReloadFailed
        expr: monitord_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The last reload was refused, so the config file is not the one in use. Run monitord check.

      - alert: MonitordNotStoring
        expr: monitord_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: monitord can't store observations, so publishers get errors. Run monitord status for the reason.

      - alert: MonitordMonitorInTrouble
        expr: monitord_monitors_in_trouble > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A monitor needs an operator ({{ $labels.kind }}). Run monitord status for what to do.

      - alert: MonitordKeyMemoryNearlySpent
        expr: monitord_key_memory_bytes / monitord_key_memory_limit_bytes > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The keys of partition {{ $labels.partition }} have most of their memory. New keys will soon be refused.

      - alert: MonitordMessagesUnread
        expr: increase(monitord_unread_messages_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages arrive for a source that no monitor reads. Run monitord refusals.

      - alert: MonitordDecisionsRepublished
        expr: increase(monitord_decisions_republished_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The decision stream lost decisions, and they were published again. Its consumers may need to be made again.
