"""What happened in a night, inferred from the daemon's log as `logs` reads it.

`cost` works out what the chain charged, and `causes` says why. An `excerpt` of the night is played
again: by `healthy` with no trouble, and by `rebuilding` and `replay` as it was. `remedy` finds the
change that would have prevented it. `case` holds them all, and `verdict`, `timeline` and
`replay_words` put it in words.
"""
