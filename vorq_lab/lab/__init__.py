"""The single-step API, and the owner of a live run.

A `lab` holds a network. Its `actors` send ops through one `sender`, and each gives a `transaction`.
A `run` is a lab that plays a scenario, with the settings that a reader changes as it goes.
"""
