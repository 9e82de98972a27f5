version: 1
about: A new provider starts at reputation 200, asks for four slots, and earns them one by one.
duration: 4h
providers:
  - name: you
    reputation: 200
    ceiling: 20
    backend: {job_time: 90s, slots: 4}
    config:
      provider: {capacity: 4}
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4}
demand:
  - kind: unlimited
