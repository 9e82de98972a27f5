"""VORQ Lab: reputation, capacity and rate limits, live on a local chain.

The names in `__init__.pyi` are the public API. Every submodule is internal, and may change.
"""

import lazy_loader

# Each is imported on first use, so that the twin runs without web3, widgets or plots.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
