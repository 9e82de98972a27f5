"""Reads what a provider brings: a config, options, measured times and /metrics pages."""
