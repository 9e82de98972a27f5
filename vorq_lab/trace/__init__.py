"""What happened in a run: its `events`, folded into a `ledger`, and read through a `trace`."""
