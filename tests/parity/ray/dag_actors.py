import troupe as ray
from troupe.dag import InputNode, MultiOutputNode


@ray.remote
class Model:
    def __init__(self, weight):
        self.weight = weight

    def forward(self, x):
        return x * self.weight


first, second = Model.bind(2), Model.bind(3)
with InputNode() as given:
    dag = MultiOutputNode([first.forward.bind(given), second.forward.bind(first.forward.bind(given))])
print("=", ray.get(dag.execute(5)), ray.get(dag.execute(1)))
