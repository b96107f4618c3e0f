import urllib.request

from troupe import serve


@serve.deployment
class Greeter:
    async def __call__(self, request):
        if request.method == "GET":
            return f"hello, {request.query_params['name']}"
        return {"sum": sum(await request.json()), "path": request.url.path}


serve.run(Greeter.bind(), route_prefix="/greet")
for path, body in (("/greet?name=Zo%C3%AB", None), ("/greet/all", b"[1, 2, 3]")):
    with urllib.request.urlopen(f"http://127.0.0.1:8000{path}", body) as reply:
        print("=", reply.status, reply.headers["Content-Type"], reply.read().decode())
