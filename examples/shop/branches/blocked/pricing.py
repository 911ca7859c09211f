import discounts


def price(total):
    """What the customer pays for goods worth `total`."""
    if total > 100:
        return discounts.percent_off(total, 10)
    return total
