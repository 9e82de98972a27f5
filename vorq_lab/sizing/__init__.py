"""`check`, `forecast`, `size` and `compare`: from a provider's own vorqd.yaml to their numbers.

`days` says what is played, `play` plays one seed, and a `forecast` sums up many. The `search` looks
for the best config within a risk. `api` is where each of the four starts.
"""
