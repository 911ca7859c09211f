import random


def wrapping():
    """The paper that an order is wrapped in."""
    return random.choice(["red", "green"])
