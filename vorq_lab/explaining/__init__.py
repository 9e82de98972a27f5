"""What happened in a night, from the daemon's own log.

`wrapping` and `lines` find vorqd's lines in a file, and `night` folds them into a record of each
job. Those only read. The rest infers: `cost` what the chain charged, `causes` why, `replay` a
scenario that plays the same night, and `remedy` the change that would have prevented it.
`case` holds them all, and `verdict`, `timeline_words` and `replay_words` put it in words.
"""
