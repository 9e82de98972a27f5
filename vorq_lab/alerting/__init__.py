"""`alerts`: a provider's monitoring, written from their config and proved by Prometheus.

`thresholds` works out what a healthy daemon may do, and the `rules` ring on anything else. The
`dashboard` shows the same `series`. `lead_times` plays bad days, and has `promtool` judge them.
"""
