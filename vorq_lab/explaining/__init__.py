"""What happened in a night, inferred from the daemon's log as `logs` reads it.

`cost` works out what the chain charged. `causes` says why. `rebuilding` and `replay` play the night
again, and `remedy` finds the change that would have prevented it. `case` holds them all, and
`verdict`, `timeline` and `replay_words` put it in words.
"""
