import asyncio

import troupe as ray


@ray.remote
def cube(x):
    return x**3


async def main():
    print("=", await cube.remote(2), await asyncio.gather(*map(cube.remote, range(4))))


asyncio.run(main())
print("=", cube.remote(5).future().result())
