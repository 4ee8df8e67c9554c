# For `promtool test rules`. A master that restarts between two scrapes is never seen to be down.
rule_files: [../../packaging/monitoring/alerts.yml]
evaluation_interval: 1m

tests:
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
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KindlingLeaderFlapping",job="crashing"}', value: 1}
