"""The workshop room: many providers, one order book, one chain.

An attendee's `client` sends a `hand_in` to the `server`, which guards a `room`. The room keeps its
`seats` in a `store`, fills up with `bots`, builds each `round`, and has a `worker` `play` it. What
comes of it is the `board`, and each seat's `costs`. The records that readers send make the
`roster`. A reader with no room plays `solo`.
"""
