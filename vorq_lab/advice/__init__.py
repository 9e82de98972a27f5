"""The rules about a config, the edits that mend it, and the ranking of those edits."""
