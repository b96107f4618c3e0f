import troupe as ray


class Refused(Exception):
    pass


@ray.remote
def refuse(reason):
    raise Refused(reason)


try:
    ray.get(ray.remote(lambda x: x).remote(refuse.remote("no stock")))
except Refused as caught:
    print(
        "=",
        isinstance(caught, ray.exceptions.RayTaskError),
        repr(caught.cause),
        "raise Refused(reason)" in str(caught),
    )
