"""examples/machine_shop.rs on SimPy."""

import random

import simpy


def machine(env, mechanic, made):
    env.process(wear(env, env.active_process))
    while True:
        left = random.uniform(8, 12)
        while left:
            end = env.now + left
            try:
                yield env.timeout(left)
                left = 0
            except simpy.Interrupt:
                left = end - env.now
                with mechanic.request(priority=1) as repair:
                    yield repair
                    yield env.timeout(30)
                env.process(wear(env, env.active_process))
        made["parts"] += 1


def wear(env, machine):
    yield env.timeout(random.expovariate(1 / 300))
    machine.interrupt("broken")


def chores(env, mechanic, made):
    while True:
        left = 30
        while left:
            with mechanic.request(priority=2) as turn:
                yield turn
                end = env.now + left
                try:
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left = end - env.now
        made["chores"] += 1


random.seed(42)
env, made = simpy.Environment(), {"parts": 0, "chores": 0}
mechanic = simpy.PreemptiveResource(env, 1)
for _ in range(10):
    env.process(machine(env, mechanic, made))
env.process(chores(env, mechanic, made))
env.run(until=28 * 24 * 60)
print(f"in four weeks: {made['parts']} parts and {made['chores']} chores")
