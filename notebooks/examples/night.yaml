# The config that ran on the night of night.log. The real vorqd wrote that log in a rehearsal.
provider:
  wallet_key: env:VORQ_WALLET_KEY
  capacity: 4
models:
  - model: example/chat
    slas:
      1h: {rate_out: "0.40"}
    backend:
      preset: openai-chat
      base_url: http://127.0.0.1:8000/v1
      model: chat
      concurrency: 4
