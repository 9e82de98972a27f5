"""What is to happen in a run: its `model`, and the `file` that holds it."""
