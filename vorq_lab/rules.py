"""VORQ's constants, and the formulas that follow from them."""

MIN_REPUTATION = 100
MAX_REPUTATION = 1000
SETTLE_REWARD = 5
PENALTY = -40
MIN_GRANT = 1

FAIL_GRACE = 300
MAX_OP_SKEW = 600
MAX_REQUEST_LEAD = 3600
MAX_EXPIRY = 86_400
DEFAULT_SLAS = (3600, 86_400)

ORDERS_PER_POLL = 100  # The most that the coordinator returns.
LIVE_AFTER_POLL = 15  # For this long after a poll, the coordinator counts a provider as live.

# The coordinator's defaults, from its source. They were not measured on the live network.
BLOCK_TIME = 2.0
RELAY_DEPTH = 32  # How many ops may be queued, or being sent.
SEND_TIME = 0.05  # For each op.

MAX_SLOTS = 2**32 - 1  # The contracts keep a request and a ceiling in a uint32.


def grant(reputation: int, requested: int, ceiling: int) -> int:
    """Return how many jobs a provider may hold at once: the contract's `effectiveCap`.

    >>> grant(reputation=200, requested=4, ceiling=16)
    1
    """
    return max(MIN_GRANT, reputation * min(requested, ceiling) // MAX_REPUTATION)


def moved(reputation: int, delta: int) -> int:
    """Return a reputation after a change, which the contract clamps.

    >>> moved(120, PENALTY), moved(1000, SETTLE_REWARD)
    (100, 1000)
    """
    wanted = reputation + delta
    if wanted > MAX_REPUTATION:
        return MAX_REPUTATION
    return wanted if wanted > MIN_REPUTATION else MIN_REPUTATION


def settles_to_reach(slots: int, *, reputation: int, requested: int, ceiling: int) -> int | None:
    """Return the clean settles that lift the grant to `slots`, or None if none would.

    >>> [settles_to_reach(n, reputation=200, requested=4, ceiling=16) for n in range(1, 6)]
    [0, 60, 110, 160, None]
    """
    steps = range(reputation, MAX_REPUTATION + SETTLE_REWARD, SETTLE_REWARD)
    grants = (grant(min(step, MAX_REPUTATION), requested, ceiling) for step in steps)
    return next((settles for settles, n in enumerate(grants) if n >= slots), None)
