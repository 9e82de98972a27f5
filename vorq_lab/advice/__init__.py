"""The one adviser, behind `check`, `size`, `explain`, the room's feedback and its bots.

Rules find what a config will cost its owner, and propose cures. `moves` is the only source of
candidates, and `ranking` the only judge of them. Each caller brings its own way to play a config.
"""
