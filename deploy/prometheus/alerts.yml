# docs/runbook.md says what to do about each alert. The scrape job's name must contain "rngwatch".
# The daemon has already weighed the evidence for an alarm, so those rules do not wait.
groups:
  - name: rngwatch-alarms
    rules:
      - alert: RngwatchQualityAlarm
        expr: rngwatch_alarm_active{kind="quality"} == 1
        labels:
          severity: "{{ $labels.severity }}"
        annotations:
          summary: The generator behind {{ $labels.stream }} has a fault.
          description: The page of {{ $labels.instance }} says what is wrong, and since when.

      - alert: RngwatchSilenceAlarm
        expr: rngwatch_alarm_active{kind="silence"} == 1
        labels:
          severity: "{{ $labels.severity }}"
        annotations:
          summary: "{{ $labels.stream }} sends too little, or nothing."
          description: Check the device, and its way to {{ $labels.instance }}.

      - alert: RngwatchTransportAlarm
        expr: rngwatch_alarm_active{kind="transport"} == 1
        labels:
          severity: "{{ $labels.severity }}"
        annotations:
          summary: Data of {{ $labels.stream }} is lost or damaged on the way.
          description: The page of {{ $labels.instance }} says how. The generator may be sound.

      # An alarm opened or reopened, yet no scrape saw it active. increase() alone would miss a rise
      # while Prometheus was away, a new series that starts above 0, and a restart after which the
      # count is back at its old value. The counter has no severity, so quality assumes the worst.
      - alert: RngwatchMissedAlarm
        expr: |
          (
            increase(rngwatch_alarms_total[10m]) > 0
            or increase(rngwatch_alarm_reopenings_total[10m]) > 0
            or rngwatch_alarms_total > last_over_time(rngwatch_alarms_total[1h] offset 10m)
            or rngwatch_alarms_total > 0 unless last_over_time(rngwatch_alarms_total[1h] offset 10m)
            or rngwatch_alarms_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
          )
          unless ignoring (severity) max_over_time(rngwatch_alarm_active[11m]) == 1
        labels:
          severity: '{{ if eq $labels.kind "quality" }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: "{{ $labels.stream }} had a {{ $labels.kind }} alarm between two scrapes."
          description: It has cleared. The log of {{ $labels.instance }} says what it was.

  - name: rngwatch-coverage
    rules:
      - alert: RngwatchDown
        expr: up{job=~".*rngwatch.*"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: rngwatch at {{ $labels.instance }} does not answer.
          description: No alarm from its generators can reach you.

      - alert: RngwatchAbsent
        expr: absent(up{job=~".*rngwatch.*"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no rngwatch to scrape.
          description: No job with rngwatch in its name has a target.

      - alert: RngwatchSourceDown
        expr: rngwatch_source_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: rngwatch cannot read {{ $labels.source }}.
          description: It keeps trying. The log of {{ $labels.instance }} gives the reason.

      - alert: RngwatchStreamUnchecked
        expr: rngwatch_stream_state{state="unchecked"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.stream }} has not been fully checked for 15 minutes."
          description: It has a lasting transport alarm, its source is down, or it has given too few bits.

      - alert: RngwatchAnalysisStalled
        expr: rngwatch_buffered_bytes > 0 and rate(rngwatch_analysed_bytes_total[5m]) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Data of {{ $labels.stream }} waits, and none is being judged.
          description: Check the CPU time and the log of {{ $labels.instance }}.

      # Learning a baseline takes as long as it must. The reason may change while the gate stays shut.
      - alert: RngwatchGateShut
        expr: rngwatch_gate_open == 0 unless ignoring (reason) rngwatch_gate_shut{reason=~"learning|source_down"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The gate of {{ $labels.stream }} has passed nothing on for 5 minutes.
          description: Its reader gets no bytes. The page of {{ $labels.instance }} says why.

      # A reason's series begins with its first refusal, which increase() cannot see.
      - alert: RngwatchInputRefused
        expr: |
          increase(rngwatch_refused_total[10m]) > 0
          or rngwatch_refused_total > 0 unless last_over_time(rngwatch_refused_total[1h] offset 10m)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} turned input away: {{ $labels.reason }}."
          description: A generator that is turned away is not watched.

  - name: rngwatch-daemon
    rules:
      - alert: RngwatchReloadFailed
        expr: rngwatch_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: rngwatch at {{ $labels.instance }} refused its new config.
          description: The old one runs on, but a restart may fail. The log names the mistake.

      - alert: RngwatchStateDegraded
        expr: rngwatch_state_up == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: rngwatch at {{ $labels.instance }} cannot save its state ({{ $labels.part }}).
          description: It goes on watching, but a restart would lose alarms and baselines.

      - alert: RngwatchReceiverDown
        expr: rngwatch_receiver_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: rngwatch cannot notify {{ $labels.receiver }}.
          description: It keeps trying. The log of {{ $labels.instance }} gives the reason.

      - alert: RngwatchNotificationsLost
        expr: |
          increase(rngwatch_notifications_dropped_total[10m]) > 0
          or increase(rngwatch_lost_events_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: rngwatch at {{ $labels.instance }} has lost news of an alarm.
          description: Its page and its log show the alarms that a receiver may have missed.
