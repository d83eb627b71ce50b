sources:
  - name: errors
    prometheus:
      url: http://localhost:9090
      counters: {errors: 'sum(increase(errors_total[1m]))'}
