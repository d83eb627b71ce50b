# latency.csv is simulated: six days with a daily wave, and two bad hours from 03:00 on 6 March.
monitors:
  - name: latency
    fields: {value: p90_ms, time: time}
    model: {type: rank}
    detect: {false_alarm_every: 25000, direction: above, season: 1d}
