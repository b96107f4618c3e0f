import troupe as ray


@ray.remote
class Parser:
    def __init__(self, text):
        self.number = int(text)

    def read(self):
        return self.number


good, bad = Parser.remote("4"), Parser.remote("four")
print("=", ray.get(good.read.remote()))
ray.kill(good)
try:
    ray.get(bad.read.remote())
except ray.exceptions.ActorDiedError as death:
    print("=", "invalid literal" in str(death))
