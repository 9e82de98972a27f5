"""Everything around the daemons.

A `scenario` (read from and written to a `scenario_file`) says who takes part. A `simulation` plays
it: `demand` brings orders to the `book`, the `coordinator` relays ops to the network, each
`backend` answers attempts, and the `keeper` reclaims. What happened is in the `trace`.
"""
