"""Plays a config on its days, and rates it. Nothing else says what a config settles an hour.

`days` says what is played, `play` plays one seed, and a `forecast` sums up many.
"""
