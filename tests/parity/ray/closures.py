import dataclasses

import troupe as ray


@dataclasses.dataclass
class Price:
    cents: int


def scaler(factor):
    return ray.remote(lambda price: Price(price.cents * factor))


print("=", ray.get([scaler(factor).remote(Price(5)) for factor in (2, 3)]))
