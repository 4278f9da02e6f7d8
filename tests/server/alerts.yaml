# For promtool: four quiet hours, and then everything goes wrong.
rule_files: [../../tools/server/deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'infer_last_reload_successful{job="a"}', values: 1x240 0x120}
      - {series: 'infer_requests_total{job="a",route="/v1/gate",status="200"}', values: 0+90x360}
      - {series: 'infer_requests_total{job="a",route="/v1/gate",status="503"}', values: 0x240 0+9x120}
      - {series: 'infer_pictures_total{job="a",outcome="ok"}', values: 0+90x360}
      - {series: 'infer_pictures_total{job="a",outcome="bad_image"}', values: 0x240 0+9x120}
      - {series: 'infer_on_gpu{job="a"}', values: 1x240 0x120}
      - {series: 'infer_fallbacks_total{job="a"}', values: 0x240 1x120}
      - {series: 'infer_rule_verdicts_total{job="a",rule="",verdict="allow"}', values: 0+90x360}
      - {series: 'infer_rule_verdicts_total{job="a",rule="r",verdict="block"}', values: 0+1x240 240+50x120}
      - {series: 'infer_rule_score_count{job="a",rule="r"}', values: 0+90x360}
      - {series: 'infer_rule_score_sum{job="a",rule="r"}', values: 0+2x240 480+50x120}
    promql_expr_test:
      - {expr: 'count(ALERTS) or vector(0)', eval_time: 239m, exp_samples: [{labels: '{}', value: 0}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 350m, exp_samples: [{labels: '{}', value: 6}]}
