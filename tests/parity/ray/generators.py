import troupe as ray


@ray.remote
def countdown(start):
    while start:
        yield start
        start -= 1
    raise ValueError("lift-off")


for item in countdown.remote(3):
    try:
        print("=", ray.get(item))
    except ValueError as end:
        print("=", end.cause)
