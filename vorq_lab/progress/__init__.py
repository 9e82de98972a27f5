"""What a reader has done in the course: the `record` that they may share, and its `readiness`."""
