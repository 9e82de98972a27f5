"""The live panels, in ipywidgets.

A `panel` plays a `run`. Its `controls` (from the `knobs` on offer) record what the reader wants,
and its `screen` draws the `parts` of each frame. `sandbox` is the panel with everything in it.
"""
