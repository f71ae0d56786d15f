# A stopped or empty belt is no fault. Route simulated="true" away from anyone's pager.
groups:
  - name: ferrosight-service
    rules:
      - alert: FerrosightDown
        expr: up{job="ferrosight"} == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer" }
      - alert: FerrosightNotScraped
        expr: absent(up{job="ferrosight"})
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "Prometheus has no Ferrosight to scrape" }
      - alert: FerrosightUnhealthy
        expr: ferrosight_healthy == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} needs a restart; /healthz says why" }
      - alert: HistoryNotWritten
        expr: ferrosight_history_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot write history; check its disk" }
      - alert: HistoryLost
        expr: increase(ferrosight_history_lost_total[10m]) > 0
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} has lost readings" }
      - alert: RedisNotWritten
        expr: ferrosight_redis_up == 0
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} cannot write to Redis" }
      - alert: StationOverloaded
        expr: ferrosight_overloaded == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.station }} drops frames for lack of processor time" }
  - name: ferrosight-stations
    rules:
      - alert: StationBad
        expr: ferrosight_quality{quality="bad"} == 1 unless on (instance, station) ferrosight_reason{reason=~"empty|not_moving"}
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.station }} is not measuring" }
      - alert: StationUncertain
        expr: ferrosight_quality{quality="uncertain"} == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.station }} has been uncertain for 10 minutes" }
      - alert: CameraUnstable
        expr: increase(ferrosight_reconnections_total[15m]) > 5
        labels: { severity: warning }
        annotations: { summary: "The camera of {{ $labels.station }} keeps reconnecting" }
      - alert: ProcessAlarm
        expr: ferrosight_alarm{alarm=~"on_size_low|d50_drifting|defects_rising"} == 1
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.station }}: {{ $labels.alarm }}" }
      - alert: OversizeLump
        expr: max_over_time(ferrosight_alarm{alarm="oversize_lump"}[2m]) == 1
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.station }} has seen a lump" }
      - alert: ScrapHazard
        expr: max_over_time(ferrosight_alarm{alarm=~"sealed_container|over_length"}[2m]) == 1
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.station }}: {{ $labels.alarm }}" }
      - alert: ScrapFramesUnassigned
        expr: ferrosight_unassigned_frames > 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.station }} has frames that belong to no load" }
