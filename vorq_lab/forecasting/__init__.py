"""Plays a config on its days, and rates it. No other part says what a config settles an hour.

`days` makes each kind of day a scenario, `play` plays one seed of them all, and `long_run` finds
the rate. A `forecast` sums up many seeds, and `preparing` makes one from a command's options.
"""
