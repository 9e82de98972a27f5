# vorqd.yaml, with the advice of `vorq-lab size` in it.
provider:
  wallet_key: env:VORQ_WALLET_KEY
  box_key: env:VORQ_BOX_KEY

  capacity: 20
models:
  - model: example/chat
    slas:
      "1h": {rate_in: "0.10", rate_out: "0.40"}
    backend:
      preset: openai-chat
      base_url: http://127.0.0.1:8000/v1
      model: chat
      concurrency: 4 # What one GPU sustains.
      rate_limit:
        61m: 400  # The vendor's quota.
      retries: 0
      timeout_s: 280
