version: 1
about: >-
  Three providers meet the same 20-minute outage. One fails fast, one retries past the grace
  window, and one holds a queue.
duration: 3h
providers:
  - name: fails-fast
    ceiling: 200
    config:
      provider: {capacity: 20}
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4, retries: 2}
  - name: retries-long
    ceiling: 200
    config:
      provider: {capacity: 20}
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4, retries: 4}
  - name: holds-a-queue
    ceiling: 200
    config:
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4, rate_limit: {1h: 140}}
demand:
  - kind: unlimited
incidents:
  - {kind: outage, at: 10m, lasts: 20m}
