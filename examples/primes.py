"""Counts the primes below a limit, in two tasks whose results a third adds up."""

import math

import troupe
from troupe.dag import InputNode


def is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


@troupe.remote
def count_primes(first: int, end: int) -> int:
    return sum(map(is_prime, range(first, end)))


@troupe.remote
def add(a: int, b: int) -> int:
    return a + b


with InputNode() as bounds:
    total = add.bind(count_primes.bind(0, bounds[0]), count_primes.bind(bounds[0], bounds[1]))

if __name__ == "__main__":
    print(troupe.get(total.execute(50_000, 100_000)), "primes")
