"""What a provider brings: a config, options, measured times, a backend file, /metrics pages."""
