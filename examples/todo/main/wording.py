def summary(tasks):
    return "Your tasks"
