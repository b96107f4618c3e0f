import troupe as ray
from troupe.util import ActorPool


@ray.remote
class Doubler:
    def double(self, x):
        return 2 * x


pool = ActorPool([Doubler.remote(), Doubler.remote()])
print("=", list(pool.map(lambda actor, x: actor.double.remote(x), range(7))))
pool.submit(lambda actor, x: actor.double.remote(x), 21)
print("=", pool.has_next(), pool.get_next_unordered(), pool.has_next())
