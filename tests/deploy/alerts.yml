# For `promtool test rules`. In most cases all is well, if not by much, for 20 minutes, and then it is not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the last replica goes, and stays away
    interval: 1m
    input_series:
      - {series: 'salas_build_info{service="gateway"}', values: 1x200}
      - {series: 'salas_build_info{service="matchmaker"}', values: 1x200}
      - {series: 'salas_build_info{service="timer"}', values: 1x200}
      - {series: 'salas_build_info{service="rooms", instance="a"}', values: 1x10 stale}
      - {series: 'salas_build_info{service="rooms", instance="b"}', values: 1x20 stale}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasServiceAbsent}
      - eval_time: 23m
        alertname: SalasServiceAbsent
        exp_alerts:
          - exp_labels: {severity: critical, service: rooms}
            exp_annotations:
              summary: "No rooms process is running."
              runbook: docs/runbook.md#salasserviceabsent
      - eval_time: 180m
        alertname: SalasServiceAbsent
        exp_alerts:
          - exp_labels: {severity: critical, service: rooms}
            exp_annotations:
              summary: "No rooms process is running."
              runbook: docs/runbook.md#salasserviceabsent

  - name: another namespace does not hide it
    interval: 1m
    input_series:
      - {series: 'salas_build_info{namespace="a", service="gateway"}', values: 1x40}
      - {series: 'salas_build_info{namespace="a", service="rooms"}', values: 1x40}
      - {series: 'salas_build_info{namespace="a", service="matchmaker"}', values: 1x40}
      - {series: 'salas_build_info{namespace="a", service="timer"}', values: 1x40}
      - {series: 'salas_build_info{namespace="b", service="timer"}', values: 1x20 stale}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasServiceAbsent}
      - eval_time: 23m
        alertname: SalasServiceAbsent
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b, service: timer}
            exp_annotations:
              summary: "No timer process is running."
              runbook: docs/runbook.md#salasserviceabsent

  - name: a blip, then one process loses Redis
    interval: 1m
    input_series:
      - {series: 'salas_dependency_up{server="redis", instance="a"}', values: 1x9 0 1x9 0x20}
      - {series: 'salas_dependency_up{server="redis", instance="b"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: SalasServerUnreachable}
      - {eval_time: 20m, alertname: SalasServerUnreachable}
      - eval_time: 23m
        alertname: SalasServerUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, server: redis}
            exp_annotations:
              summary: "A process cannot use redis."
              runbook: docs/runbook.md#salasserverunreachable

  - name: 0.5% of moves are slow, then 5%
    interval: 1m
    input_series:
      - {series: 'salas_command_latency_seconds_bucket{le="0.25"}', values: 0+995x20 20850+950x19}
      - {series: 'salas_command_latency_seconds_bucket{le="0.5"}', values: 0+1000x40}
      - {series: 'salas_command_latency_seconds_bucket{le="+Inf"}', values: 0+1000x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasSlowMoves}
      - {eval_time: 23m, alertname: SalasSlowMoves}
      - eval_time: 30m
        alertname: SalasSlowMoves
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "One move in a hundred takes over 250 ms."
              runbook: docs/runbook.md#salasslowmoves

  - name: batches pile up
    interval: 1m
    input_series:
      - {series: 'rabbitmq_detailed_queue_messages_ready{queue="salas.rooms"}', values: 2x20 8x19}
      - {series: 'rabbitmq_detailed_queue_messages_ready{queue="orders"}', values: 5000x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasQueueBacklog}
      - eval_time: 30m
        alertname: SalasQueueBacklog
        exp_alerts:
          - exp_labels: {severity: warning, queue: salas.rooms}
            exp_annotations:
              summary: "The workers do not keep up with their queue."
              runbook: docs/runbook.md#salasqueuebacklog

  - name: batches wait in the workers
    interval: 1m
    input_series:
      - {series: 'salas_queue_wait_seconds_bucket{le="0.1"}', values: 0+950x20 19500+500x19}
      - {series: 'salas_queue_wait_seconds_bucket{le="0.25"}', values: 0+1000x40}
      - {series: 'salas_queue_wait_seconds_bucket{le="+Inf"}', values: 0+1000x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasQueueBacklog}
      - eval_time: 30m
        alertname: SalasQueueBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The workers do not keep up with their queue."
              runbook: docs/runbook.md#salasqueuebacklog

  - name: timers fire late
    interval: 1m
    input_series:
      - {series: 'salas_timer_lateness_seconds_bucket{le="1"}', values: 0+995x20 20800+900x19}
      - {series: 'salas_timer_lateness_seconds_bucket{le="2.5"}', values: 0+1000x40}
      - {series: 'salas_timer_lateness_seconds_bucket{le="+Inf"}', values: 0+1000x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasLateTimers}
      - eval_time: 30m
        alertname: SalasLateTimers
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Turns end late."
              runbook: docs/runbook.md#salaslatetimers

  - name: timers are not claimed; two processes report the same rooms
    interval: 1m
    input_series:
      - {series: 'salas_timer_backlog{instance="a"}', values: 400x20 900x19}
      - {series: 'salas_timer_backlog{instance="b"}', values: 400x20 900x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasLateTimers}
      - eval_time: 30m
        alertname: SalasLateTimers
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Turns end late."
              runbook: docs/runbook.md#salaslatetimers

  - name: tasks wait now and then, and later all the time
    interval: 1m
    input_series:
      - {series: 'salas_task_backlog{game="chess"}', values: 0x10 9 9 0x7 40x19}
    alert_rule_test:
      - {eval_time: 19m, alertname: SalasTaskBacklog}
      - eval_time: 30m
        alertname: SalasTaskBacklog
        exp_alerts:
          - exp_labels: {severity: warning, game: chess}
            exp_annotations:
              summary: "Tasks of chess wait for a slot."
              runbook: docs/runbook.md#salastaskbacklog

  - name: the burst of a restart, then a steady stream
    interval: 1m
    input_series:
      - {series: 'salas_resends_total', values: 0x9 5000x10 5300+300x19}
    alert_rule_test:
      - {eval_time: 12m, alertname: SalasResends}
      - {eval_time: 20m, alertname: SalasResends}
      - eval_time: 30m
        alertname: SalasResends
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Gateways keep repeating commands that get no answer."
              runbook: docs/runbook.md#salasresends

  - name: one exception
    interval: 1m
    input_series:
      - {series: 'salas_rule_errors_total{game="pica"}', values: 0x20 1x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasRuleErrors}
      - eval_time: 22m
        alertname: SalasRuleErrors
        exp_alerts:
          - exp_labels: {severity: warning, game: pica}
            exp_annotations:
              summary: "A rule of pica has raised an exception."
              runbook: docs/runbook.md#salasruleerrors
      - {eval_time: 35m, alertname: SalasRuleErrors}

  - name: gateways fill up
    interval: 10s
    input_series:
      - {series: 'salas_refusals_total{limit="connections"}', values: 0x120 1+1x119}
      - {series: 'salas_refusals_total{limit="event_rate"}', values: 0+100x240}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasOutOfCapacity}
      - eval_time: 30m
        alertname: SalasOutOfCapacity
        exp_alerts:
          - exp_labels: {severity: critical, limit: connections}
            exp_annotations:
              summary: "Players are turned away: connections."
              runbook: docs/runbook.md#salasoutofcapacity

  - name: a few wrong codes, then many; maintenance is meant
    interval: 1m
    input_series:
      - {series: 'salas_refusals_total{limit="wrong_codes"}', values: 0+30x20 1200+600x19}
      - {series: 'salas_refusals_total{limit="maintenance"}', values: 0+600x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasRefusals}
      - eval_time: 35m
        alertname: SalasRefusals
        exp_alerts:
          - exp_labels: {severity: warning, limit: wrong_codes}
            exp_annotations:
              summary: "Clients keep running into the limit wrong_codes."
              runbook: docs/runbook.md#salasrefusals

  - name: Redis fills up; one with no limit never does
    interval: 1m
    input_series:
      - {series: 'salas_redis_memory_bytes{namespace="a"}', values: 790x20 810x19}
      - {series: 'salas_redis_memory_limit_bytes{namespace="a"}', values: 1000x40}
      - {series: 'salas_redis_memory_bytes{namespace="b"}', values: 5000x40}
      - {series: 'salas_redis_memory_limit_bytes{namespace="b"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasRedisNearlyFull}
      - eval_time: 30m
        alertname: SalasRedisNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations:
              summary: "Redis has used over 80% of its maxmemory."
              runbook: docs/runbook.md#salasredisnearlyfull

  - name: someone switches the log off
    interval: 1m
    input_series:
      - {series: 'salas_redis_durable{setting="appendonly"}', values: 1x20 0x19}
      - {series: 'salas_redis_durable{setting="maxmemory-policy"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasRedisNotDurable}
      - eval_time: 30m
        alertname: SalasRedisNotDurable
        exp_alerts:
          - exp_labels: {severity: warning, setting: appendonly}
            exp_annotations:
              summary: "Redis can lose live games: check its appendonly."
              runbook: docs/runbook.md#salasredisnotdurable

  - name: matches pile up; two processes report the same ones
    interval: 1m
    input_series:
      - {series: 'salas_history_backlog{instance="a"}', values: 900x20 1500x19}
      - {series: 'salas_history_backlog{instance="b"}', values: 900x20 1500x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasHistoryBacklog}
      - eval_time: 35m
        alertname: SalasHistoryBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Finished matches are not reaching the history."
              runbook: docs/runbook.md#salashistorybacklog

  - name: the database goes, which is no outage
    interval: 1m
    input_series:
      - {series: 'salas_dependency_up{server="database"}', values: 1x20 0x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasDatabaseUnavailable}
      - {eval_time: 30m, alertname: SalasServerUnreachable}
      - eval_time: 23m
        alertname: SalasDatabaseUnavailable
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A matchmaker cannot use the database. Play goes on."
              runbook: docs/runbook.md#salasdatabaseunavailable

  - name: the receiver refuses a few webhooks, and then all
    interval: 1m
    input_series:
      - {series: salas_webhook_backlog, values: 3x20 3+100x19}
      - {series: 'salas_webhook_attempts_total{outcome="delivered"}', values: 0+100x20 2000x19}
      - {series: 'salas_webhook_attempts_total{outcome="refused"}', values: 0+5x20 100+500x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasWebhooksFailing}
      - eval_time: 25m
        alertname: SalasWebhooksFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Most webhooks are not being delivered."
              runbook: docs/runbook.md#salaswebhooksfailing

  - name: the receiver has answered 410, so no attempts are made
    interval: 1m
    input_series:
      - {series: salas_webhook_backlog, values: 3x30}
      - {series: salas_webhooks_stopped, values: 1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: SalasWebhooksFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Most webhooks are not being delivered."
              runbook: docs/runbook.md#salaswebhooksfailing

  - name: a rolling deploy passes, and then one comes with no migration
    interval: 1m
    input_series:
      - {series: 'salas_state_mismatches_total{game="chess"}', values: 0x9 50x10 100+60x19}
    alert_rule_test:
      - {eval_time: 11m, alertname: SalasStateMismatch}
      - eval_time: 30m
        alertname: SalasStateMismatch
        exp_alerts:
          - exp_labels: {severity: critical, game: chess}
            exp_annotations:
              summary: "Rooms of chess do not fit its rules, and stand still."
              runbook: docs/runbook.md#salasstatemismatch

  - name: one of two workers stops answering, and then the other
    interval: 1m
    input_series:
      - {series: 'salas_build_info{service="rooms", instance="a"}', values: 1x20 stale}
      - {series: 'salas_build_info{service="rooms", instance="b"}', values: 1x30 stale}
      - {series: 'up{instance="a"}', values: 1x20 0x19}
      - {series: 'up{instance="b"}', values: 1x30 0x9}
      - {series: 'up{instance="another program"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasProcessDown}
      - eval_time: 23m
        alertname: SalasProcessDown
        exp_alerts:
          - exp_labels: {severity: warning, service: rooms, instance: a}
            exp_annotations:
              summary: "The rooms process at a does not answer. Others do."
              runbook: docs/runbook.md#salasprocessdown
      - {eval_time: 33m, alertname: SalasProcessDown}

  - name: the old batches of a frozen worker, then a clock that is off
    interval: 10s
    input_series:
      - {series: 'salas_skipped_commands_total{reason="stale"}', values: 0x59 50x60 60+10x119}
    alert_rule_test:
      - {eval_time: 11m, alertname: SalasClockSkew}
      - eval_time: 23m
        alertname: SalasClockSkew
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Workers drop commands that seem to be over a minute old."
              runbook: docs/runbook.md#salasclockskew

  - name: Redis comes back empty
    interval: 1m
    input_series:
      - {series: 'salas_dependency_failures_total{cause="lost_writes"}', values: 0x20 1x19}
      - {series: 'salas_dependency_failures_total{cause="unreachable"}', values: 0x15 1x24}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasRedisLostWrites}
      - eval_time: 22m
        alertname: SalasRedisLostWrites
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Redis has lost writes, so rooms are gone or rolled back."
              runbook: docs/runbook.md#salasredislostwrites

  - name: the symptoms of an outage do not ask for more workers, but those of another namespace do
    interval: 10s
    input_series:
      - {series: 'salas_dependency_problem{namespace="a", server="redis", cause="silent"}', values: 1x120}
      - {series: 'salas_resends_total{namespace="a"}', values: 0+100x120}
      - {series: 'salas_timer_backlog{namespace="a"}', values: 900x120}
      - {series: 'salas_refusals_total{namespace="a", limit="overloaded"}', values: 0+1x120}
      - {series: 'salas_refusals_total{namespace="b", limit="overloaded"}', values: 0+1x120}
    alert_rule_test:
      - {eval_time: 15m, alertname: SalasResends}
      - {eval_time: 15m, alertname: SalasLateTimers}
      - eval_time: 15m
        alertname: SalasOutOfCapacity
        exp_alerts:
          - exp_labels: {severity: critical, namespace: b, limit: overloaded}
            exp_annotations:
              summary: "Players are turned away: overloaded."
              runbook: docs/runbook.md#salasoutofcapacity

  - name: an edge loses its gateways (a), or is gone (b), or they are unready for want of RabbitMQ (c)
    interval: 1m
    input_series:
      - {series: 'salas_build_info{namespace="a", service="gateway"}', values: 1x40}
      - {series: 'salas_build_info{namespace="b", service="gateway"}', values: 1x40}
      - {series: 'salas_build_info{namespace="c", service="gateway"}', values: 1x40}
      - {series: 'haproxy_backend_active_servers{namespace="a", proxy="gateways"}', values: 1x20 0x20}
      - {series: 'haproxy_backend_active_servers{namespace="b", proxy="gateways"}', values: 1x20 stale}
      - {series: 'haproxy_backend_active_servers{namespace="c", proxy="gateways"}', values: 1x20 0x20}
      - {series: 'salas_dependency_up{namespace="c", server="rabbitmq"}', values: 1x20 0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: SalasEdgeDown}
      - eval_time: 23m
        alertname: SalasEdgeDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations: &edge
              summary: "No edge is running, or one reaches no gateway."
              runbook: docs/runbook.md#salasedgedown
          - {exp_labels: {severity: critical, namespace: b}, exp_annotations: *edge}

  - name: Redis slows down, and later the processes are busy
    interval: 10s
    input_series:
      - {series: 'salas_redis_round_trip_seconds_bucket{le="0.25"}', values: 0+10x120}
      - {series: 'salas_redis_round_trip_seconds_bucket{le="+Inf"}', values: 0+10x120}
      - {series: 'salas_event_loop_lag_seconds_bucket{le="0.25"}', values: 0x60 0+10x60}
      - {series: 'salas_event_loop_lag_seconds_bucket{le="+Inf"}', values: 0x60 0+10x60}
    alert_rule_test:
      - {eval_time: 15m, alertname: SalasRedisSlow}
      - eval_time: 5m
        alertname: SalasRedisSlow
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A tenth of the round trips to Redis take over 100 ms., runbook: "docs/runbook.md#salasredisslow"}
