import troupe as ray


@ray.remote
def square(x):
    return x * x


print("=", ray.get([square.remote(each) for each in range(10)]))
