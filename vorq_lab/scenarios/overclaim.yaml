version: 1
about: >-
  A vendor's quota of 400 an hour is typed as a 1h window. That switches on holding, and the
  backend can finish only 160.
duration: 6h
providers:
  - name: you
    ceiling: 400
    backend: {job_time: 90s, slots: 4}
    config:
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4, rate_limit: {1h: 400}}
demand:
  - kind: unlimited
