# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="ferrosight",instance="a"}', values: 1 1 0x5 }
    alert_rule_test:
      - { alertname: FerrosightDown, eval_time: 2m, exp_alerts: [] }
      - alertname: FerrosightDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: ferrosight, instance: a }
            exp_annotations: { summary: "a does not answer" }
  - interval: 1m
    input_series:
      - { series: 'up{job="ferrosight",instance="a"}', values: 1 1 stale }
    alert_rule_test:
      - { alertname: FerrosightNotScraped, eval_time: 1m, exp_alerts: [] }
      - alertname: FerrosightNotScraped
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, job: ferrosight }
            exp_annotations: { summary: "Prometheus has no Ferrosight to scrape" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_healthy{instance="a"}', values: 1 1 0x5 }
    alert_rule_test:
      - { alertname: FerrosightUnhealthy, eval_time: 1m, exp_alerts: [] }
      - alertname: FerrosightUnhealthy
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a needs a restart; /healthz says why" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_history_up{instance="a"}', values: 1 1 0x5 }
    alert_rule_test:
      - { alertname: HistoryNotWritten, eval_time: 2m, exp_alerts: [] }
      - alertname: HistoryNotWritten
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a cannot write history; check its disk" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_history_lost_total{instance="a"}', values: 0 0 7x20 }
    alert_rule_test:
      - { alertname: HistoryLost, eval_time: 15m, exp_alerts: [] }
      - alertname: HistoryLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a has lost readings" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_redis_up{instance="a"}', values: 1 1 0x5 }
    alert_rule_test:
      - { alertname: RedisNotWritten, eval_time: 2m, exp_alerts: [] }
      - alertname: RedisNotWritten
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "a cannot write to Redis" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_overloaded{instance="a",station="s"}', values: 1x15 }
    alert_rule_test:
      - { alertname: StationOverloaded, eval_time: 9m, exp_alerts: [] }
      - alertname: StationOverloaded
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s }
            exp_annotations: { summary: "s drops frames for lack of processor time" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_quality{instance="a",station="s",quality="bad"}', values: 1x15 }
      - { series: 'ferrosight_reason{instance="a",station="s",reason="not_moving"}', values: 1x5 stale }
      - { series: 'ferrosight_reason{instance="a",station="s",reason="camera_lost"}', values: _x6 1x9 }
    alert_rule_test:
      - { alertname: StationBad, eval_time: 5m, exp_alerts: [] }
      - alertname: StationBad
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, station: s, quality: bad }
            exp_annotations: { summary: "s is not measuring" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_quality{instance="a",station="s",quality="uncertain"}', values: 1x15 }
    alert_rule_test:
      - { alertname: StationUncertain, eval_time: 9m, exp_alerts: [] }
      - alertname: StationUncertain
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s, quality: uncertain }
            exp_annotations: { summary: "s has been uncertain for 10 minutes" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_reconnections_total{instance="a",station="s"}', values: 0 1x10 2+2x9 }
    alert_rule_test:
      - { alertname: CameraUnstable, eval_time: 10m, exp_alerts: [] }
      - alertname: CameraUnstable
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s }
            exp_annotations: { summary: "The camera of s keeps reconnecting" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_alarm{instance="a",station="s",alarm="on_size_low"}', values: 0 1x9 }
    alert_rule_test:
      - { alertname: ProcessAlarm, eval_time: 2m, exp_alerts: [] }
      - alertname: ProcessAlarm
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s, alarm: on_size_low }
            exp_annotations: { summary: "s: on_size_low" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_alarm{instance="a",station="s",alarm="oversize_lump"}', values: 0 1 0x9 }
    alert_rule_test:
      - { alertname: OversizeLump, eval_time: 5m, exp_alerts: [] }
      - alertname: OversizeLump
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s, alarm: oversize_lump }
            exp_annotations: { summary: "s has seen a lump" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_alarm{instance="a",station="s",alarm="sealed_container"}', values: 0 1 0x9 }
    alert_rule_test:
      - { alertname: ScrapHazard, eval_time: 0m, exp_alerts: [] }
      - alertname: ScrapHazard
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, station: s, alarm: sealed_container }
            exp_annotations: { summary: "s: sealed_container" }
  - interval: 1m
    input_series:
      - { series: 'ferrosight_unassigned_frames{instance="a",station="s"}', values: 3x40 }
    alert_rule_test:
      - { alertname: ScrapFramesUnassigned, eval_time: 29m, exp_alerts: [] }
      - alertname: ScrapFramesUnassigned
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, station: s }
            exp_annotations: { summary: "s has frames that belong to no load" }
