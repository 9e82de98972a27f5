"""The single-step API.

A `lab` holds a network. Its `actors` send ops through one `sender`, and each gives a `transaction`.
"""
