"""The one adviser, behind `check`, `size`, `explain`, `alerts`, the room's feedback and its bots.

Rules guess what a config will cost its owner: each guess is a `diagnostic`, with proposals that
`cures` tests. Candidates come from `moves`, which are small changes, and from `plans`, which are
whole configs. `ranking` judges them once they are played. Each caller brings its own way to play.
"""
