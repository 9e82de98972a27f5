"""What the reader sees.

`figures` and `readouts` are pure functions of a run, in the colours of `theme`. A `panel` puts
`controls` and `parts` together and plays them; `sandbox` is the panel with everything in it.
"""
