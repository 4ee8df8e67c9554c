# Alert rules for Prometheus. One job scrapes all the masters of one cluster.
groups:
  - name: kindling
    rules:
      - alert: KindlingNoLeader
        # A master that cannot be scraped has no series, so those of the last day stand in for it.
        expr: >-
          max by (job) (max_over_time(kindling_leader[1d]))
          unless on (job) (kindling_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No master of {{ $labels.job }} leads.
          description: Jobs run on, but nothing starts. The masters' logs say why.

      - alert: KindlingDaemonDown
        expr: up == 0 and on (job, instance) max_over_time(kindling_build_info[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          description: The daemon is down or out of reach, or it refuses Prometheus's token.

      - alert: KindlingStandbyLost
        expr: >-
          kindling_standbys == 0
          and on (job) max by (job) (max_over_time(kindling_standbys[1d])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The leader of {{ $labels.job }} has no standby left.
          description: If it fails now, no master takes over.

      - alert: KindlingLeaderFlapping
        # A master that crashes in each first term always shows 1, so its start times count too.
        expr: >-
          sum by (job) (increase(kindling_terms_total[15m])) > 3
          or sum by (job)
            (changes((kindling_process_start_time_seconds and kindling_terms_total)[15m:15s])) > 3
        labels: {severity: warning}
        annotations:
          summary: The masters of {{ $labels.job }} keep beginning new terms.
          description: Look at their logs, their disks, and their connections to ZooKeeper.

      - alert: KindlingCommitsFailing
        expr: increase(kindling_commit_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} failed to write its state."
          description: Its disk is full or failing, or it lost ZooKeeper or its term.

      - alert: KindlingCommitsSlow
        expr: histogram_quantile(0.99, rate(kindling_commit_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits of {{ $labels.instance }} are slow.
          description: Every submission and launch waits for one. Look at its disk or at ZooKeeper's.

      - alert: KindlingLoopLagging
        expr: histogram_quantile(0.99, rate(kindling_loop_lag_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} handles messages late."
          description: It is short of CPU, or its machine is swapping.

      - alert: KindlingNoWorkers
        expr: >-
          kindling_workers{state="alive"} == 0
          and on (job, instance) sum by (job, instance) (kindling_waiting) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Work waits in {{ $labels.job }}, and no worker is alive.
          description: Start workers, or undrain them.

      - alert: KindlingWorkersUnreachable
        expr: kindling_workers{state="unknown"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ $labels.job }} keep losing their master.
          description: "`kindling workers` lists them as UNKNOWN."

      - alert: KindlingWorkersUnfit
        expr: kindling_unfit_workers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ $labels.job }} get no work for a fault.
          description: "`kindling workers` gives each one's reason, such as a full disk."

      - alert: KindlingWorkerNotRegistered
        expr: kindling_worker_registered == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is in session with no master."
          description: Its log says whether it is refused or cannot connect.

      - alert: KindlingWorkWaitsLong
        expr: kindling_longest_wait_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: In {{ $labels.job }}, one {{ $labels.kind }} has waited for over half an hour.
          description: "`kindling why ID` says what it waits for."

      - alert: KindlingProcessesFailing
        expr: >-
          sum by (job, kind)
            (increase(kindling_exits_total{outcome=~"failed|out_of_memory|not_started|lost"}[15m]))
          > (sum by (job, kind) (increase(kindling_exits_total[15m])) >= 10) / 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most {{ $labels.kind }} processes of {{ $labels.job }} end badly.
          description: The dashboard shows how they end, and the web UI shows each one's cause.
