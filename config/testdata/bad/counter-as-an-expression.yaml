sources:
  - name: errors
    prometheus:
      url: http://localhost:9090
      counters: {errors: 'sum(increase(errors_total[1m]))'}
#! line 5: sources[0].prometheus.counters.errors: takes a plain selector, such as requests_total{code=~"5.."}: monitord does the increase and the sum
