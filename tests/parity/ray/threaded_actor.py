import threading

import troupe as ray


@ray.remote(max_concurrency=3)
class Meeting:
    def __init__(self):
        self.everyone = threading.Barrier(3)

    def attend(self):
        return self.everyone.wait(60)


meeting = Meeting.remote()
print("=", sorted(ray.get([meeting.attend.remote() for _ in range(3)])))
