version: 1
about: A day's orders arrive in the morning. A 24h window lets the provider hold them all.
duration: 24h
providers:
  - name: you
    ceiling: 500
    backend: {job_time: 10m, slots: 4}
    config:
      models:
        - model: example/chat
          slas: {24h: {}}
          backend: {concurrency: 4, rate_limit: {24h: 500}}
demand:
  - {kind: batch, orders: 500, sla: 24h}
