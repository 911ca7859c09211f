def price(total):
    """What the customer pays for goods worth `total`."""
    if total > 100:
        return total * 90 // 100
    return total
