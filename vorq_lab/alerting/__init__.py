"""`alerts`: a provider's monitoring, written from their config and proved by Prometheus.

`thresholds` works out what a healthy daemon may do, and the `rules` ring on anything else. Their
`actions` say what to do. `rules_file` and `dashboard` write the two files, from the same `series`.
`lead_times` plays bad days, and has `promtool` judge them.
"""
