"""`check`, `forecast`, `size` and `compare`: from a provider's own vorqd.yaml to their numbers.

`api` is where each of the four starts. The `search` looks for the best config within a risk.
"""
