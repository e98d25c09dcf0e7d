"""examples/bank.rs on SimPy."""

import random
import statistics

import simpy


def customer(env, counter, waits):
    arrival = env.now
    with counter.request() as turn:
        if turn in (yield turn | env.timeout(random.uniform(1, 3))):
            waits.append(env.now - arrival)
            yield env.timeout(random.expovariate(1 / 12))


def bank(env, waits):
    counter = simpy.Resource(env, 1)
    for _ in range(10_000):
        env.process(customer(env, counter, waits))
        yield env.timeout(random.expovariate(1 / 10))


random.seed(42)
env, waits = simpy.Environment(), []
env.process(bank(env, waits))
env.run()
print(f"{len(waits)} were served, after {statistics.mean(waits):.2f} minutes on average")
