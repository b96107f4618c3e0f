from troupe import serve


@serve.deployment(max_ongoing_requests=8, user_config={"factor": 10})
class Scorer:
    def reconfigure(self, config):
        self.factor = config["factor"]

    @serve.batch(max_batch_size=4, batch_wait_timeout_s=30)
    async def score(self, numbers):
        return [(self.factor * each, len(numbers)) for each in numbers]

    def spell(self, word):
        yield from word


handle = serve.run(Scorer.bind())
print("=", [each.result() for each in [handle.score.remote(number) for number in range(4)]])
print("=", list(handle.options(stream=True).spell.remote("abc")))
