import troupe as ray


@ray.remote
class Register:
    def __init__(self, content):
        self.content = content

    def read(self):
        return self.content


kept = Register.options(name="first").remote("a")
again = Register.options(name="first", get_if_exists=True).remote("b")
print(
    "=",
    ray.get(again.read.remote()),
    ray.get(ray.remote(lambda: ray.get(ray.get_actor("first").read.remote())).remote()),
)
for mistake in (lambda: ray.get_actor("second"), lambda: Register.options(name="first").remote("c")):
    try:
        mistake()
    except ValueError:
        print("= refused")
