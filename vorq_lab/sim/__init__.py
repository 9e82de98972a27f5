"""Plays a scenario.

In a `simulation`, `demand` brings orders to the `book`, the `coordinator` relays ops to the
network, each `backend` answers attempts, and the `keeper` reclaims.
"""
