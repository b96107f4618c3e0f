import asyncio

import troupe as ray


@ray.remote
class Mailbox:
    def __init__(self):
        self.letters = asyncio.Queue()

    async def take(self):
        return await self.letters.get()

    async def give(self, letter):
        await self.letters.put(await ray.remote(lambda: letter.upper()).remote())

    async def spell(self, word):
        for letter in word:
            yield letter


mailbox = Mailbox.remote()
waiting = mailbox.take.remote()
mailbox.give.remote("hello")
print("=", ray.get(waiting), [ray.get(each) for each in mailbox.spell.remote("abc")])
