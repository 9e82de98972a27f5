# A scenario as format 1 saved it. Every later release must open it, so never edit it.
version: 1
name: cutover
about: Orders move to registry B, and curation revokes A before it has drained. Its
  jobs are stranded until A is authorised again.
duration: 3h
seed: 1
providers:
- name: you
  reputation: 1000
  ceiling: 8
  listed: true
  config:
    provider:
      capacity: 8
    models:
    - model: example/chat
      slas:
        1h: {}
      backend:
        concurrency: 4
  backend:
    job_time: 4m
    p95: null
    samples: []
    slots: 4
    error_rate: 0.0
  backends: {}
demand:
- kind: unlimited
  model: example/chat
  sla: 1h
  at: 0s
  designated: null
  registry: A
  until: 30m
- kind: unlimited
  model: example/chat
  sla: 1h
  at: 30m
  designated: null
  registry: B
  until: null
incidents:
- kind: authorization
  at: 25m
  registry: B
  authorized: true
- kind: authorization
  at: 30m
  registry: A
  authorized: false
- kind: authorization
  at: 2h
  registry: A
  authorized: true
keeper:
  every: 1m
  after: 1s
