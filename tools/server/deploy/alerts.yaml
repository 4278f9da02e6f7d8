# Alert rules for Prometheus. The shares and times are starting points.
groups:
  - name: infer
    rules:
      - alert: InferReloadFailed
        expr: infer_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Earlier files still serve. The log's reload_failed says why.
      - alert: InferRefusesRequests
        expr: >-
          sum without (route, status) (rate(infer_requests_total{status=~"5.."}[5m]))
          / sum without (route, status) (rate(infer_requests_total{route=~"/v1/.*|.*/infer"}[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests get a 5xx.
      - alert: InferCannotScorePictures
        expr: >-
          sum without (outcome) (rate(infer_pictures_total{outcome!="ok"}[15m]))
          / sum without (outcome) (rate(infer_pictures_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of pictures have an error in place of scores.
      - alert: InferLostItsGpu
        expr: infer_on_gpu == 0 and infer_fallbacks_total > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The CPU serves in place of a GPU that failed.
      - record: rule:infer_flagged:ratio_rate1h
        expr: >-
          sum by (job, policy, rule) (rate(infer_rule_verdicts_total{verdict!="allow"}[1h]))
          / ignoring (rule) group_left sum by (job, policy) (rate(infer_rule_verdicts_total[1h]))
      - alert: InferRuleFiresMoreOften
        expr: rule:infer_flagged:ratio_rate1h > 0.01 + 3 * avg_over_time(rule:infer_flagged:ratio_rate1h[7d] offset 2h)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A rule flags over three times its usual share of pictures.
      - record: rule:infer_rule_score:mean1h
        expr: >-
          sum by (job, policy, rule) (rate(infer_rule_score_sum[1h]))
          / (sum by (job, policy, rule) (rate(infer_rule_score_count[1h])) > 100 / 3600)
      - alert: InferScoresDrift
        expr: abs(rule:infer_rule_score:mean1h - avg_over_time(rule:infer_rule_score:mean1h[7d] offset 2h)) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A rule's mean score is far from the last week's. The pictures or the model have changed.
