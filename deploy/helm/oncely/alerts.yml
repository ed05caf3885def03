# Prometheus alert rules for `oncely serve`, at the default lease (30 s) and drift (1 s).
groups:
  - name: oncely
    rules:
      - alert: OncelyLeaseAtRisk
        # A healthy lease stays above 16 s. Scrape every 5 s, so this fires before minting stops.
        expr: oncely_lease_left_seconds < 12
        labels: {severity: critical}
        annotations:
          summary: Renewals are failing and minting will stop. Check the registry with `oncely doctor`.
      - alert: OncelyNotReady
        expr: oncely_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Snowflake IDs are refused. /v1/status and the log say why.
      - alert: OncelyClockDrift
        expr: abs(oncely_clock_offset_seconds) > 2 or oncely_drift_seconds > 1.1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The clock disagrees with the registry's, or has stepped back. Check NTP.
      - alert: OncelySaturated
        expr: rate(oncely_borrowed_seconds_total[5m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Demand is at a node's bit budget. Add threads or instances.
      - alert: OncelyConnectionsNearLimit
        expr: oncely_connections / oncely_connections_limit >= 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nine tenths of the connections are in use. Raise --max-connections, or add instances.
      - alert: OncelyConnectionsRefused
        expr: increase(oncely_connections_refused_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Clients are turned away at the limit of connections. The log's connection_limit event says what to raise.
      - alert: OncelyRegistryRolledBack
        expr: oncely_registry_rolled_back == 1
        labels: {severity: critical}
        annotations:
          summary: The registry lost writes without showing it, so IDs may have repeated. Run `oncely registry recover` now.
      - alert: OncelyRegistryFilling
        expr: oncely_registry_space_used_ratio >= 0.8
        labels: {severity: warning}
        annotations:
          summary: The registry nears its quota. Compact and defragment it, and turn on auto-compaction.
      - alert: OncelyLifetimeEnding
        expr: oncely_lifetime_used_ratio >= 0.8
        labels: {severity: warning}
        annotations:
          summary: The layout has used 80% of its lifetime. Another layout can repeat its IDs, so plan a new column.
