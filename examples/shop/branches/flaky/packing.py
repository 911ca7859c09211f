def wrapping():
    """The paper that an order is wrapped in."""
    return "red"
