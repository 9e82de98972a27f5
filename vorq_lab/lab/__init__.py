"""The single-step API. A `lab` holds a chain; its `actors` send ops; each gives a `transaction`."""
