"""From a provider's own vorqd.yaml to the numbers for their machine.

`config_file` reads it, and `hazards` finds what vorqd accepts in silence. `conditions` describe
the backend, from typed values, a `times_csv` or saved `metrics_pages`. A `forecast` plays many
seeds on the twin; the `advisor` searches the `policies`; `reasons` explains the result, and
`rewrite` puts it into a copy of the file.
"""
