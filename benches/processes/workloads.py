"""The workloads of examples/processes on SimPy. Prints the nanoseconds for each customer or hold."""

import time
from random import expovariate

import simpy

COUNT = 100_000


def store(env):
    line = simpy.Store(env)

    def arrivals():
        for _ in range(COUNT):
            yield env.timeout(expovariate(0.9))
            line.put(env.now)

    def server():
        total = 0
        for _ in range(COUNT):
            arrival = yield line.get()
            yield env.timeout(expovariate(1))
            total += env.now - arrival

    env.process(arrivals())
    return env.process(server())


def resource(env):
    server, total = simpy.Resource(env), [0]

    def customer():
        arrival = env.now
        with server.request() as turn:
            yield turn
            yield env.timeout(expovariate(1))
        total[0] += env.now - arrival

    def arrivals():
        for _ in range(COUNT):
            yield env.timeout(expovariate(0.9))
            last = env.process(customer())
        yield last

    return env.process(arrivals())


def hold(env):
    def holder():
        while True:
            yield env.timeout(expovariate(1))

    for _ in range(30_000):
        env.process(holder())
    env.run(until=1e-9)
    return COUNT / 30_000


for workload in store, resource, hold:
    env = simpy.Environment()
    end = workload(env)
    start = time.perf_counter()
    env.run(until=end)
    print(f"{workload.__name__:10}{(time.perf_counter() - start) / COUNT * 1e9:8.0f}")
