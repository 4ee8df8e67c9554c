# For `promtool test rules`. Each rule has a series that makes it fire, beside one that must not.
rule_files: [../../packaging/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a leader that stands by or vanishes, but not one that is replaced
    interval: 1m
    input_series:
      - {series: 'kindling_leader{job="idle",instance="a"}', values: 1x4 0x20}
      - {series: 'kindling_leader{job="gone",instance="a"}', values: 1x4 stale}
      - {series: 'kindling_leader{job="fine",instance="a"}', values: 1x4 stale}
      - {series: 'kindling_leader{job="fine",instance="b"}', values: 0x4 1x20}
      - {series: 'kindling_leader{job="never",instance="a"}', values: 0x25}
    promql_expr_test:
      - expr: &firing count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingNoLeader",job="idle"}', value: 1}
          - {labels: '{alertname="KindlingNoLeader",job="gone"}', value: 1}
          - {labels: '{alertname="KindlingNoLeader",job="never"}', value: 1}
    alert_rule_test:
      - alertname: KindlingNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: never, severity: critical}
            exp_annotations:
              summary: No master of never leads.
              description: Jobs run on, but nothing starts. The masters' logs say why.

  - name: daemons
    interval: 1m
    input_series:
      - {series: 'up{job="bad",instance="a"}', values: 1x4 0x20}
      - {series: 'kindling_build_info{job="bad",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="not ours",instance="a"}', values: 0x25}
      - {series: 'kindling_standbys{job="bad",instance="a"}', values: 1x4 stale}
      - {series: 'kindling_standbys{job="bad",instance="b"}', values: _x5 0x20}
      - {series: 'kindling_standbys{job="alone"}', values: 0x25}
      - {series: 'kindling_terms_total{job="bad"}', values: 1+1x25}
      - {series: 'kindling_terms_total{job="fine"}', values: 1x14 2x10}
      - {series: 'kindling_commit_failures_total{job="bad"}', values: 0x14 1x10}
      - {series: 'kindling_commit_failures_total{job="fine"}', values: 0x2 1x22}
      - {series: 'kindling_worker_registered{job="bad"}', values: 1x4 0x20}
      - {series: 'kindling_worker_registered{job="fine"}', values: 1x18 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingDaemonDown",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingStandbyLost",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingLeaderFlapping",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingCommitsFailing",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingWorkerNotRegistered",job="bad"}', value: 1}

  - name: a leader that keeps crashing, but not one that restarts once, nor a standby
    interval: 1m
    input_series:
      - {series: 'kindling_terms_total{job="crashing"}', values: 1x25}
      - {series: 'kindling_process_start_time_seconds{job="crashing"}', values: 0+60x25}
      - {series: 'kindling_terms_total{job="once"}', values: 1x25}
      - {series: 'kindling_process_start_time_seconds{job="once"}', values: 0x14 900x10}
      - {series: 'kindling_terms_total{job="standby",instance="a"}', values: 1x25}
      - {series: 'kindling_process_start_time_seconds{job="standby",instance="a"}', values: 0x25}
      - {series: 'kindling_process_start_time_seconds{job="standby",instance="b"}', values: 0+60x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingLeaderFlapping",job="crashing"}', value: 1}

  - name: latencies
    interval: 1m
    input_series:
      - {series: 'kindling_commit_latency_seconds_bucket{job="disk",le="0.25"}', values: 0+90x25}
      - {series: 'kindling_commit_latency_seconds_bucket{job="disk",le="1"}', values: 0+100x25}
      - {series: 'kindling_commit_latency_seconds_bucket{job="disk",le="+Inf"}', values: 0+100x25}
      - {series: 'kindling_commit_latency_seconds_bucket{job="cpu",le="0.25"}', values: 0+100x25}
      - {series: 'kindling_commit_latency_seconds_bucket{job="cpu",le="+Inf"}', values: 0+100x25}
      - {series: 'kindling_loop_lag_seconds_bucket{job="cpu",le="0.25"}', values: 0+90x25}
      - {series: 'kindling_loop_lag_seconds_bucket{job="cpu",le="1"}', values: 0+100x25}
      - {series: 'kindling_loop_lag_seconds_bucket{job="cpu",le="+Inf"}', values: 0+100x25}
      - {series: 'kindling_loop_lag_seconds_bucket{job="disk",le="0.25"}', values: 0+100x25}
      - {series: 'kindling_loop_lag_seconds_bucket{job="disk",le="+Inf"}', values: 0+100x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingCommitsSlow",job="disk"}', value: 1}
          - {labels: '{alertname="KindlingLoopLagging",job="cpu"}', value: 1}

  - name: workers and work
    interval: 1m
    input_series:
      - {series: 'kindling_workers{job="bad",state="alive"}', values: 0x25}
      - {series: 'kindling_waiting{job="bad",kind="driver"}', values: 1x25}
      - {series: 'kindling_workers{job="scaled down",state="alive"}', values: 0x25}
      - {series: 'kindling_waiting{job="scaled down",kind="driver"}', values: 0x25}
      - {series: 'kindling_workers{job="bad",state="unknown"}', values: 1x25}
      - {series: 'kindling_workers{job="fine",state="unknown"}', values: 0x18 9x5}
      - {series: 'kindling_unfit_workers{job="bad"}', values: 1x25}
      - {series: 'kindling_unfit_workers{job="fine"}', values: 0x25}
      - {series: 'kindling_longest_wait_seconds{job="bad",kind="driver"}', values: 900+60x25}
      - {series: 'kindling_longest_wait_seconds{job="fine",kind="driver"}', values: 0+60x25}
      - {series: 'kindling_exits_total{job="bad",kind="executor",outcome="lost"}', values: 0+2x25}
      - {series: 'kindling_exits_total{job="bad",kind="executor",outcome="killed"}', values: 0+1x25}
      - {series: 'kindling_exits_total{job="fine",kind="executor",outcome="failed"}', values: 0+1x25}
      - {series: 'kindling_exits_total{job="fine",kind="executor",outcome="killed"}', values: 0+2x25}
      - {series: 'kindling_exits_total{job="few",kind="driver",outcome="failed"}', values: 0x9 3x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingNoWorkers",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingWorkersUnreachable",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingWorkersUnfit",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingWorkWaitsLong",job="bad"}', value: 1}
          - {labels: '{alertname="KindlingProcessesFailing",job="bad"}', value: 1}
