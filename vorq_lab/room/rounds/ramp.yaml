version: 1
about: Everyone is new, and orders are plenty. Earn your slots.
duration: 3h
providers:
  - reputation: 200
    ceiling: 20
    backend: {job_time: 4m, p95: 5m, slots: 4}
    config:
      models: [{model: example/chat, slas: {1h: {}}, backend: {concurrency: 4}}]
demand:
  - {kind: steady, per_hour: 55}
incidents:
  - {kind: crash, at: 90m, lasts: 2m}
