"""Runs seeded random scenarios on SimPy, and records what happens in them.

    pip install simpy==4.1.2
    python3 tests/process/simpy/record.py > tests/process/simpy/scenarios.jsonl

Each line is a scenario: the steps of its processes, with every delay drawn beforehand, and its log.
Only the scenarios of the kind `ties` have delays small enough to coincide.
"""

import json
from random import Random

import simpy

SCENARIOS_OF_EACH_KIND = 10
PROCESSES = 7
SIGNALS = 4


def draw_scenario(kind, seed):
    random = Random(f"{kind} {seed}")
    chance = random.random

    def delay():
        return random.randint(0, 2) if kind == "ties" else random.randint(1, 10**7)

    def patience():
        return delay() if chance() < 0.5 else None

    def control(me, depth):
        other = random.choice([other for other in range(PROCESSES) if other != me])
        if depth == 0 and chance() < 0.5:
            return [random.choice(["spawn", "call"]), script(me, 1)]
        if kind == "processes" and chance() < 0.2:
            return ["join", other, patience()]
        return ["interrupt", other, random.randrange(100)]

    def step(me, depth):
        if kind in ("ties", "processes") or chance() < 0.1:
            return control(me, depth)
        if kind in ("fifo", "priority", "preemptive"):
            priority = 0 if kind == "fifo" else random.randint(-1, 2)
            preempts = kind == "preemptive" and priority < 1
            return ["use", priority, preempts, patience(), delay()]
        if kind == "container":
            return [random.choice(["fill", "drain"]), random.randint(1, 6), patience()]
        if kind == "signals":
            some = random.sample(range(SIGNALS), 2)
            if chance() < 0.3:
                return ["fire", some[0], random.randrange(100)]
            return [random.choice(["any", "all"]), some, patience()]
        if chance() < 0.5:
            priority = random.randint(-1, 2) if kind == "priority_store" else 0
            return ["put", random.randrange(1000), priority, patience()]
        return ["get", random.randint(1, 3) if kind == "filter_store" else 1, patience()]

    def script(me, depth):
        pairs = [[["sleep", delay()], step(me, depth)] for _ in range(1 if depth else 5)]
        return [step for pair in pairs for step in pair] + [["sleep", delay()]]

    capacity = random.randint(6, 12) if kind == "container" else random.randint(1, 3)
    scripts = [script(me, 0) for me in range(PROCESSES)]
    return {"kind": kind, "capacity": capacity, "scripts": scripts}


def run(kind, capacity, scripts):
    env, log = simpy.Environment(), []
    resources = {"fifo": simpy.Resource, "priority": simpy.PriorityResource}
    resource = resources.get(kind, simpy.PreemptiveResource)(env, capacity)
    container = simpy.Container(env, capacity, capacity // 2)
    stores = {"priority_store": simpy.PriorityStore, "filter_store": simpy.FilterStore}
    store = stores.get(kind, simpy.Store)(env, capacity)
    signals = [env.event() for _ in range(SIGNALS)]
    names = {}

    def spawn(name, script):
        process = env.process(follow(name, script))
        names[process] = name
        return process

    def within(patience, event):
        yield event if patience is None else event | env.timeout(patience)
        return event.triggered

    def perform(name, child, action, *arguments):
        match action, *arguments:
            case "sleep", delay:
                yield env.timeout(delay)
                return "slept"
            case "spawn", script:
                spawn(child, script)
                return "spawned"
            case "call", script:
                return f"returned {(yield spawn(child, script))}"
            case "join", other, patience:
                return (yield from within(patience, processes[other])) and "joined"
            case "interrupt", other, cause:
                if not processes[other].is_alive:
                    return "too late"
                processes[other].interrupt(cause)
                return "sent"
            case "use", priority, preempts, patience, hold:
                options = () if kind == "fifo" else (priority, preempts)
                with resource.request(*options) as request:
                    if not (yield from within(patience, request)):
                        return False
                    log.append(f"{env.now} {name} granted")
                    yield env.timeout(hold)
                    return "released"
            case "fill" | "drain", amount, patience:
                fills = action == "fill"
                try:
                    with (container.put if fills else container.get)(amount) as request:
                        return (yield from within(patience, request)) and "moved"
                finally:
                    # SimPy leaves those behind a cancelled request waiting until the next one comes.
                    (container._trigger_put if fills else container._trigger_get)(None)
            case "put", item, priority, patience:
                with store.put((priority, env.now, item)) as request:
                    return (yield from within(patience, request)) and "put"
            case "get", divisor, patience:
                accepts = [lambda entry: entry[2] % divisor == 0] * (kind == "filter_store")
                with store.get(*accepts) as request:
                    return (yield from within(patience, request)) and f"got {request.value[2]}"
            case "fire", signal, value:
                signals[signal].succeed(value)
                signals[signal] = env.event()
                return "fired"
            case "any" | "all", some, patience:
                combine = env.any_of if action == "any" else env.all_of
                events = combine([signals[signal] for signal in some])
                ended = yield from within(patience, events)
                return ended and f"heard {list(events.value.values())}"

    def follow(name, script):
        for number, step in enumerate(script):
            try:
                outcome = (yield from perform(name, f"{name}.{number}", *step)) or "gave up"
            except simpy.Interrupt as interrupt:
                by = getattr(interrupt.cause, "by", None)
                outcome = f"preempted by {names[by]}" if by else f"interrupted {interrupt.cause}"
            log.append(f"{env.now} {name} {outcome}")
        return env.now

    processes = [spawn(str(number), script) for number, script in enumerate(scripts)]
    env.run()
    ending = [int(container.level), len(store.items), len(resource.users), len(resource.queue)]
    return {"log": list(log), "ending": ending}


KINDS = "ties processes signals fifo priority preemptive container store priority_store filter_store"

for kind in KINDS.split():
    for seed in range(SCENARIOS_OF_EACH_KIND):
        scenario = draw_scenario(kind, seed)
        print(json.dumps(scenario | run(**scenario), separators=(",", ":")))
