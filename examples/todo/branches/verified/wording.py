def summary(tasks):
    return f"Tasks left: {len(tasks)}"
