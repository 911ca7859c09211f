def price(total):
    """What the customer pays for goods worth `total`."""
    return total
