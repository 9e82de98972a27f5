version: 1
about: >-
  Orders move to registry B, and curation revokes A before it has drained. Its jobs are stranded
  until A is authorised again.
duration: 3h
providers:
  - name: you
    ceiling: 8
    backend: {job_time: 4m, slots: 4}
    config:
      provider: {capacity: 8}
      models:
        - model: example/chat
          slas: {1h: {}}
          backend: {concurrency: 4}
demand:
  - {kind: unlimited, registry: A, until: 30m}
  - {kind: unlimited, registry: B, at: 30m}
incidents:
  - {kind: authorization, at: 25m, registry: B, authorized: true}
  - {kind: authorization, at: 30m, registry: A, authorized: false}
  - {kind: authorization, at: 2h, registry: A, authorized: true}
