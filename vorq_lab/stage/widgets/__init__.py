"""Everything that touches ipywidgets or anywidget.

A widget (`base`) is a `state` that its script in `static/` draws, and requests that come back. A
`panel` plays a run: its `controls`, such as the shared `knobs`, show the run's settings and ask for
changes. `sandbox` is the panel with everything in it. A `screen` draws a report.
"""
