import troupe as ray


@ray.remote(num_returns=2)
def divide(a, b):
    return divmod(a, b)


quotient, remainder = divide.remote(17, 5)
print("=", ray.get(quotient), ray.get(remainder), ray.get(divide.options(num_returns=1).remote(9, 2)))
