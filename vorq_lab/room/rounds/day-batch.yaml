version: 1
about: The day's orders all arrive at dawn. Take what you can finish.
duration: 25h
providers:
  - ceiling: 400
    backend: {job_time: 40m, p95: 50m, slots: 4}
    config:
      models: [{model: example/chat, slas: {24h: {}}, backend: {concurrency: 4}}]
demand:
  - {kind: batch, orders: 150, sla: 24h}
incidents:
  - {kind: slowdown, at: 10h, lasts: 1h, factor: 2}
