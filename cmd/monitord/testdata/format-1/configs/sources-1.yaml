sources:
  - name: latency
    prometheus:
      url: http://localhost:9090
      query: histogram_quantile(0.9, sum by (le, region) (rate(request_seconds_bucket[2m])))
monitors:
  - {name: latency, by: [region], fields: {time: time}, model: {type: rank}, detect: {direction: above}}
