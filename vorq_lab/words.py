"""Small helps for sentences."""


def counted(n: int, thing: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "job"), counted(2, "penalty")
    ('1 job', '2 penalties')
    """
    plural = f"{thing[:-1]}ies" if thing.endswith("y") else f"{thing}s"
    return f"{n:,} {thing if n == 1 else plural}"
