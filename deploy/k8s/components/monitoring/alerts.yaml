# Written by deploy/prometheus/copy-alerts from alerts.yml. Edit that.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: salas
spec:
  groups:
    - name: salas
      interval: 10s
      rules:
        - record: salas:outage
          expr: |
            group by (namespace) (
              salas_dependency_problem{server=~"redis|rabbitmq", cause!~"full|nearly_full"} == 1
              or rate(salas_skipped_commands_total{reason="stale"}[30s]) > 0
              or ALERTS{alertname="SalasRedisSlow"}
              or (last_over_time(salas_build_info[1h]) unless on (namespace, service) salas_build_info)
            )
        - alert: SalasServiceAbsent
          expr: |
            (
              group by (namespace, service) (last_over_time(salas_build_info[1h]))
              unless group by (namespace, service) (salas_build_info)
            )
            or on (service) absent(salas_build_info{service="gateway"})
            or on (service) absent(salas_build_info{service="rooms"})
            or on (service) absent(salas_build_info{service="matchmaker"})
            or on (service) absent(salas_build_info{service="timer"})
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: "No {{ $labels.service }} process is running."
            runbook: docs/runbook.md#salasserviceabsent
        - alert: SalasProcessDown
          expr: |
            (up == 0) * on (namespace, instance) group_left (service)
              topk by (namespace, instance) (1, last_over_time(salas_build_info[1h]))
            and on (namespace, service) salas_build_info
          for: 30s
          labels: {severity: warning}
          annotations:
            summary: "The {{ $labels.service }} process at {{ $labels.instance }} does not answer. Others do."
            runbook: docs/runbook.md#salasprocessdown
        - alert: SalasEdgeDown
          expr: |
            (
              group by (namespace) (haproxy_backend_active_servers{proxy="gateways"} == 0)
              or (
                group by (namespace) (last_over_time(haproxy_backend_active_servers{proxy="gateways"}[1h]))
                unless on (namespace) haproxy_backend_active_servers{proxy="gateways"}
              )
            )
            and on (namespace) salas_build_info{service="gateway"}
            unless on (namespace) salas_dependency_up{server=~"rabbitmq|jwks"} == 0
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: No edge is running, or one reaches no gateway.
            runbook: docs/runbook.md#salasedgedown
        - alert: SalasServerUnreachable
          expr: |
            min by (namespace, server) (
              salas_dependency_up{server!="database"}
              unless on (namespace, instance, server) salas_dependency_problem{server="redis", cause="full"} == 1
            ) == 0
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: "A process cannot use {{ $labels.server }}."
            runbook: docs/runbook.md#salasserverunreachable
        - alert: SalasClockSkew
          expr: sum by (namespace) (rate(salas_skipped_commands_total{reason="stale"}[30s])) > 0
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: Workers drop commands that seem to be over a minute old.
            runbook: docs/runbook.md#salasclockskew
        - alert: SalasSlowMoves
          expr: |
            histogram_quantile(0.99, sum by (namespace, le) (rate(salas_command_latency_seconds_bucket[2m]))) > 0.25
            unless on (namespace) salas:outage
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: One move in a hundred takes over 250 ms.
            runbook: docs/runbook.md#salasslowmoves
        - alert: SalasQueueBacklog
          expr: |
            (
              max by (namespace, queue) (
                avg_over_time(rabbitmq_detailed_queue_messages_ready{queue=~".+[.](rooms|matchmaker)"}[1m])
              ) > 3
              or histogram_quantile(0.9, sum by (namespace, le) (rate(salas_queue_wait_seconds_bucket[2m]))) > 0.1
            )
            unless on (namespace) salas:outage
          for: 3m
          labels: {severity: warning}
          annotations:
            summary: The workers do not keep up with their queue.
            runbook: docs/runbook.md#salasqueuebacklog
        - alert: SalasLateTimers
          expr: |
            (
              histogram_quantile(0.99, sum by (namespace, le) (rate(salas_timer_lateness_seconds_bucket[2m]))) > 1
              or max by (namespace) (min_over_time(salas_timer_backlog[1m])) > 500
            )
            unless on (namespace) salas:outage
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Turns end late.
            runbook: docs/runbook.md#salaslatetimers
        - alert: SalasTaskBacklog
          expr: max by (namespace, game) (min_over_time(salas_task_backlog[1m])) > 0 unless on (namespace) salas:outage
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Tasks of {{ $labels.game }} wait for a slot.
            runbook: docs/runbook.md#salastaskbacklog
        - alert: SalasResends
          expr: sum by (namespace) (rate(salas_resends_total[2m])) > 1 unless on (namespace) salas:outage
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Gateways keep repeating commands that get no answer.
            runbook: docs/runbook.md#salasresends
        - alert: SalasRuleErrors
          expr: sum by (namespace, game) (increase(salas_rule_errors_total[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "A rule of {{ $labels.game }} has raised an exception."
            runbook: docs/runbook.md#salasruleerrors
        - alert: SalasStateMismatch
          expr: sum by (namespace, game) (rate(salas_state_mismatches_total[2m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "Rooms of {{ $labels.game }} do not fit its rules, and stand still."
            runbook: docs/runbook.md#salasstatemismatch
        - alert: SalasOutOfCapacity
          expr: |
            sum by (namespace, limit) (rate(salas_refusals_total{limit=~"connections|open_files"}[30s])) > 0
            or (
              sum by (namespace, limit) (rate(salas_refusals_total{limit="overloaded"}[30s])) > 0
              unless on (namespace) salas:outage
              unless on (namespace) salas_dependency_problem{server="redis", cause=~"full|nearly_full"} == 1
            )
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: "Players are turned away: {{ $labels.limit }}."
            runbook: docs/runbook.md#salasoutofcapacity
        - alert: SalasRefusals
          expr: |
            sum by (namespace, limit) (
              rate(salas_refusals_total{limit!~"connections|open_files|overloaded|maintenance|room_idle"}[5m])
            ) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Clients keep running into the limit {{ $labels.limit }}."
            runbook: docs/runbook.md#salasrefusals
        - alert: SalasRedisSlow
          expr: |
            histogram_quantile(0.9, sum by (namespace, le) (rate(salas_redis_round_trip_seconds_bucket[30s]))) > 0.1
            unless histogram_quantile(0.95, sum by (namespace, le) (rate(salas_event_loop_lag_seconds_bucket[30s]))) > 0.05
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: A tenth of the round trips to Redis take over 100 ms.
            runbook: docs/runbook.md#salasredisslow
        - alert: SalasRedisNearlyFull
          expr: |
            max by (namespace) (salas_redis_memory_bytes / (salas_redis_memory_limit_bytes > 0)) > 0.8
            or max by (namespace) (salas_dependency_problem{server="redis", cause="full"}) == 1
          for: 30s
          labels: {severity: critical}
          annotations:
            summary: Redis has used over 80% of its maxmemory.
            runbook: docs/runbook.md#salasredisnearlyfull
        - alert: SalasRedisNotDurable
          expr: min by (namespace, setting) (salas_redis_durable) == 0
          for: 30s
          labels: {severity: warning}
          annotations:
            summary: "Redis can lose live games: check its {{ $labels.setting }}."
            runbook: docs/runbook.md#salasredisnotdurable
        - alert: SalasRedisLostWrites
          expr: sum by (namespace) (increase(salas_dependency_failures_total{cause="lost_writes"}[10m])) > 0
          labels: {severity: critical}
          annotations:
            summary: Redis has lost writes, so rooms are gone or rolled back.
            runbook: docs/runbook.md#salasredislostwrites
        - alert: SalasHistoryBacklog
          expr: max by (namespace) (salas_history_backlog) > 1000
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Finished matches are not reaching the history.
            runbook: docs/runbook.md#salashistorybacklog
        - alert: SalasDatabaseUnavailable
          expr: min by (namespace) (salas_dependency_up{server="database"}) == 0
          for: 30s
          labels: {severity: warning}
          annotations:
            summary: A matchmaker cannot use the database. Play goes on.
            runbook: docs/runbook.md#salasdatabaseunavailable
        - alert: SalasWebhooksFailing
          expr: |
            max by (namespace) (salas_webhook_backlog) > 0
            and (
              max by (namespace) (salas_webhooks_stopped) > 0
              or sum by (namespace) (increase(salas_webhook_attempts_total{outcome!="delivered"}[30s]))
                > sum by (namespace) (increase(salas_webhook_attempts_total{outcome="delivered"}[30s]))
              or sum by (namespace) (increase(salas_webhook_attempts_total{outcome!="delivered"}[6m]))
                > sum by (namespace) (increase(salas_webhook_attempts_total{outcome="delivered"}[6m]))
            )
          for: 20s
          labels: {severity: warning}
          annotations:
            summary: Most webhooks are not being delivered.
            runbook: docs/runbook.md#salaswebhooksfailing
