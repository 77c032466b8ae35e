# promtool test rules alerts.test.yml
# Each case asks for every firing alert, so one too many fails it as well.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon raises nothing, also through a restart and a failed scrape
    interval: 1m
    input_series:
      - &up {series: 'up{job="rngwatch", instance="a"}', values: 1x60}
      - {series: 'up{job="rngwatch", instance="b"}', values: 1x20 0 1x30}
      - {series: 'up{job="other", instance="c"}', values: 0x60}
      - {series: 'process_start_time_seconds{job="rngwatch", instance="a"}', values: 0x20 1250x30}
      - {series: 'rngwatch_alarms_total{job="rngwatch", instance="a", kind="quality"}', values: 0x60}
      - {series: 'rngwatch_alarm_active{kind="quality", severity="critical"}', values: 0x60}
      - {series: 'rngwatch_stream_state{state="unchecked"}', values: 1x5 0x50}
      - {series: rngwatch_source_up, values: 1x9 0 1x50}
      - {series: rngwatch_buffered_bytes, values: 100x60}
      - {series: rngwatch_analysed_bytes_total, values: 0+1000x20 500+1000x40}
      - {series: rngwatch_config_last_reload_successful, values: 1x60}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 50m, exp_samples: []}

  - name: an alarm fires at once, escalates and clears, and is not then reported as missed
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarms_total{stream="s", kind="quality"}', values: 0x19 1x40}
      - series: rngwatch_alarm_active{stream="s", kind="quality", severity="warning"}
        values: 0x19 1 0x40
      - series: rngwatch_alarm_active{stream="s", kind="quality", severity="critical"}
        values: 0x20 1 0x40
    promql_expr_test:
      - expr: &firing count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="RngwatchQualityAlarm", severity="warning"}', value: 1}]
      - expr: *firing
        eval_time: 21m
        exp_samples: [{labels: '{alertname="RngwatchQualityAlarm", severity="critical"}', value: 1}]
      - {expr: 'max_over_time(ALERTS[37m])', eval_time: 59m, exp_samples: []}

  - name: each kind of alarm has its own alert
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarm_active{kind="silence", severity="critical"}', values: 0 1}
      - {series: 'rngwatch_alarm_active{kind="transport", severity="warning"}', values: 0 1}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="RngwatchSilenceAlarm", severity="critical"}', value: 1}
          - {labels: '{alertname="RngwatchTransportAlarm", severity="warning"}', value: 1}

  - name: an alarm opens and clears between two scrapes
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarms_total{instance="a", stream="s", kind="quality"}', values: 0x19 1x40}
      - series: rngwatch_alarm_active{instance="a", stream="s", kind="quality", severity="critical"}
        values: 0x60
      # Another kind, which was seen, must not hide it.
      - series: rngwatch_alarm_active{instance="a", stream="s", kind="transport", severity="warning"}
        values: 0x17 1 0x40
    alert_rule_test:
      - {alertname: RngwatchMissedAlarm, eval_time: 19m, exp_alerts: []}
      - alertname: RngwatchMissedAlarm
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, stream: s, kind: quality, severity: critical}
            exp_annotations:
              summary: s had a quality alarm between two scrapes.
              description: It has cleared. The log of a says what it was.
      - {alertname: RngwatchMissedAlarm, eval_time: 31m, exp_alerts: []}

  - name: an old alarm reopens and clears between two scrapes, unlike one that was seen
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarms_total{stream="s", kind="quality"}', values: 1x60}
      - {series: 'rngwatch_alarm_reopenings_total{stream="s", kind="quality"}', values: 0x19 1x40}
      - {series: 'rngwatch_alarm_reopenings_total{stream="t", kind="quality"}', values: 0x16 1x40}
      - series: rngwatch_alarm_active{stream="t", kind="quality", severity="critical"}
        values: 0x16 1 0x40
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="RngwatchMissedAlarm", severity="critical"}', value: 1}]
      - {expr: *firing, eval_time: 31m, exp_samples: []}

  - name: an alarm opens and clears before a new stream's first scrape
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarms_total{stream="s", kind="transport"}', values: _x20 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: &missed [{labels: '{alertname="RngwatchMissedAlarm", severity="warning"}', value: 1}]
      - {expr: *firing, eval_time: 31m, exp_samples: []}

  - name: it does so while Prometheus is away, which alone is no alert
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_alarms_total{stream="s", kind="transport"}', values: 1x19 _x20 2x20}
      - {series: 'rngwatch_alarms_total{stream="old", kind="quality"}', values: 1x19 _x20 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: *missed}

  - name: it does so right after a restart, so that the count looks unchanged
    interval: 1m
    input_series:
      - *up
      - {series: 'process_start_time_seconds{job="rngwatch", instance="a"}', values: 0x19 1150x40}
      - {series: 'rngwatch_alarms_total{job="rngwatch", instance="a", kind="transport"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: *missed}

  - name: one of two daemons dies
    interval: 1m
    input_series:
      - *up
      - {series: 'up{job="rngwatch", instance="b"}', values: 1x4 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="RngwatchDown", severity="critical"}', value: 1}]

  - name: the last target disappears
    interval: 1m
    input_series:
      - {series: 'up{job="rngwatch", instance="a"}', values: 1x4 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="RngwatchAbsent", severity="critical"}', value: 1}]

  - name: a source stays down
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_source_up{source="/dev/ttyACM0"}', values: 1x4 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="RngwatchSourceDown", severity="critical"}', value: 1}]

  - name: a stream stays unchecked
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_stream_state{stream="s", state="unchecked"}', values: 1x20}
      - {series: 'rngwatch_stream_state{stream="t", state="healthy"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RngwatchStreamUnchecked", severity="warning"}', value: 1}]

  - name: data waits and none is judged, unlike on a stream that is only idle
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_buffered_bytes{stream="s"}', values: 100x20}
      - {series: 'rngwatch_analysed_bytes_total{stream="s"}', values: 0+100x4 400x15}
      - {series: 'rngwatch_buffered_bytes{stream="idle"}', values: 0x20}
      - {series: 'rngwatch_analysed_bytes_total{stream="idle"}', values: 400x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RngwatchAnalysisStalled", severity="critical"}', value: 1}]

  - name: a gate stays shut, unlike one that is open, shuts briefly or waits for a baseline
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_gate_open{stream="s"}', values: 1x4 0x9 1x5}
      - {series: 'rngwatch_gate_shut{stream="s", reason="learning"}', values: 0x20}
      - {series: 'rngwatch_gate_open{stream="brief"}', values: 1x6 0x3 1x9}
      - {series: 'rngwatch_gate_open{stream="pupil"}', values: 0x20}
      - {series: 'rngwatch_gate_shut{stream="pupil", reason="learning"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="RngwatchGateShut", severity="warning"}', value: 1}]
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: input is refused for the first time, and later again
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_refused_total{reason="too_many_streams"}', values: _x5 1x24 2x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: &refused [{labels: '{alertname="RngwatchInputRefused", severity="warning"}', value: 1}]
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: *refused}

  - name: a reload fails
    interval: 1m
    input_series:
      - *up
      - {series: rngwatch_config_last_reload_successful, values: 1 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="RngwatchReloadFailed", severity="warning"}', value: 1}]

  - name: the disk fills
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_state_up{part="database"}', values: 1x4 0x9}
      - {series: 'rngwatch_state_up{part="bytes"}', values: 1x14}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="RngwatchStateDegraded", severity="warning"}', value: 1}]

  - name: a receiver dies, and later notifications are lost in both ways
    interval: 1m
    input_series:
      - *up
      - {series: 'rngwatch_receiver_up{receiver="webhook"}', values: 1 0x9 1x20}
      - {series: 'rngwatch_notifications_dropped_total{receiver="webhook"}', values: 0x14 3x15}
      - {series: rngwatch_lost_events_total, values: 0x14 1x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="RngwatchReceiverDown", severity="warning"}', value: 1}]
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RngwatchNotificationsLost", severity="warning"}', value: 2}]
      - {expr: *firing, eval_time: 26m, exp_samples: []}
