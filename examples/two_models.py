"""Two models feed one function. Any node of the DAG can be the root of an execution.

troupe submit two_models.py && troupe dump last -o two-models.svg
"""

import troupe
from troupe import serve
from troupe.dag import InputNode


@serve.deployment
class Model:
    def __init__(self, weight: int) -> None:
        self.weight = weight

    def forward(self, x: int) -> int:
        return x + self.weight


@serve.deployment
def combine(a: int, b: int, kwargs_output: int = 0) -> int:
    return a + b + kwargs_output


m1 = Model.bind(1)
m2 = Model.options(num_replicas=2).bind(2)
with InputNode() as user_input:
    m1_output = m1.forward.bind(user_input[0])
    m2_output = m2.forward.bind(user_input[1])
    dag = combine.bind(m1_output, m2_output, kwargs_output=user_input[2])

if __name__ == "__main__":
    print("m1_output gives", troupe.get(m1_output.execute(1, 2, 3)))
    print("the whole DAG gives", troupe.get(dag.execute(1, 2, 3)))
