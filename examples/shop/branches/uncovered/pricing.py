def price(total):
    """What the customer pays for goods worth `total`."""
    if total > 1000:
        return total * 80 // 100
    if total > 100:
        return total * 90 // 100
    return total
