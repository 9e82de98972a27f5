"""Sizing, as a provider meets it.

`api` has `check`, `forecast` and `size`. Each returns one of the `reports`, which is a `document`
for the terminal, a page or a notebook. `bench` is the widget with all three in it.
"""
