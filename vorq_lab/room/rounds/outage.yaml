version: 1
about: A busy shift, on backends that will not all behave.
duration: 90m
providers:
  - ceiling: 200
    backend: {job_time: 2m, p95: 150s, slots: 4}
    config:
      models: [{model: example/chat, slas: {1h: {}}, backend: {concurrency: 4}}]
demand:
  - {kind: steady, per_hour: 110}
incidents:
  - {kind: outage, at: 25m, lasts: 12m}
  - {kind: hang, at: 55m, lasts: 6m}
