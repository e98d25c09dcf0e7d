//! Replays the scenarios that `record.py` ran on SimPy.

use std::collections::HashMap;

use cotick::process::{
    Container, Process, ProcessId, Resource, Shared, Signal, Store, all_of, first_of,
};
use serde_json::Value;

use crate::{Env, run};

#[derive(Clone)]
struct Scenario {
    env: Env,
    resource: Resource,
    container: Container,
    store: Store<u64>,
    signals: Vec<Signal<u64>>,
    /// Those that the scenario begins with.
    processes: Shared<Vec<ProcessId>>,
    names: Shared<HashMap<ProcessId, String>>,
    log: Shared<Vec<String>>,
}

impl Scenario {
    fn spawn(&self, name: String, script: &Value) -> Process<u64> {
        let (scenario, script, own_name) = (self.clone(), script.clone(), name.clone());
        let follow = async move { scenario.follow(&own_name, &script).await };
        let process = self.env.spawn(follow);
        self.names.update(|names| names.insert(process.id(), name));
        process
    }

    async fn follow(&self, name: &str, script: &Value) -> u64 {
        for (number, step) in script.as_array().unwrap().iter().enumerate() {
            let perform = self.perform(name, format!("{name}.{number}"), step);
            match self.env.interruptible(perform).await {
                Ok(outcome) => self.note(name, outcome.as_deref().unwrap_or("gave up")),
                Err(interrupt) => {
                    let cause: u64 = interrupt.into_cause().unwrap();
                    self.note(name, &format!("interrupted {cause}"));
                }
            }
        }
        self.env.now()
    }

    fn note(&self, name: &str, outcome: &str) {
        let line = format!("{} {name} {outcome}", self.env.now());
        self.log.update(|log| log.push(line));
    }

    async fn within<F: Future>(&self, patience: &Value, future: F) -> Option<F::Output> {
        match patience.as_u64() {
            Some(patience) => self.env.within(patience, future).await,
            None => Some(future.await),
        }
    }

    async fn perform(&self, name: &str, child: String, step: &Value) -> Option<String> {
        let whole = |at: usize| step[at].as_u64().unwrap();
        let float = |at: usize| step[at].as_f64().unwrap();
        let other = || self.processes.get()[whole(1) as usize];
        let signal = |index: &Value| &self.signals[index.as_u64().unwrap() as usize];
        let waits = || {
            Vec::from_iter(
                step[1]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|at| signal(at).wait()),
            )
        };
        let patience = step.as_array().unwrap().last().unwrap();
        Some(match step[0].as_str().unwrap() {
            "sleep" => {
                self.env.sleep(whole(1)).await;
                "slept".into()
            }
            "spawn" => {
                self.spawn(child, &step[1]);
                "spawned".into()
            }
            "call" => format!("returned {}", self.spawn(child, &step[1]).await?),
            "join" => {
                self.within(patience, other().ended()).await?;
                "joined".into()
            }
            "interrupt" if other().interrupt(whole(2)) => "sent".into(),
            "interrupt" => "too late".into(),
            "use" => {
                let mut request = self.resource.acquire().priority(float(1));
                if step[2] == true {
                    request = request.preempt();
                }
                let grant = self.within(&step[3], request).await?;
                self.note(name, "granted");
                match grant.unless_preempted(self.env.sleep(whole(4))).await {
                    Ok(()) => "released".into(),
                    Err(lost) => format!("preempted by {}", self.names.get()[&lost.by]),
                }
            }
            "fill" => {
                self.within(patience, self.container.put(float(1))).await?;
                "moved".into()
            }
            "drain" => {
                self.within(patience, self.container.get(float(1))).await?;
                "moved".into()
            }
            "put" => {
                let put = self.store.put(whole(1)).priority(float(2));
                self.within(patience, put).await?;
                "put".into()
            }
            "get" => match whole(1) {
                1 => format!("got {}", self.within(patience, self.store.get()).await?),
                divisor => {
                    let get = self.store.get_where(move |item| item % divisor == 0);
                    format!("got {}", self.within(patience, get).await?)
                }
            },
            "fire" => {
                signal(&step[1]).fire(whole(2));
                signal(&step[1]).reset();
                "fired".into()
            }
            "any" => format!(
                "heard [{}]",
                self.within(patience, first_of(waits())).await?.1
            ),
            "all" => format!("heard {:?}", self.within(patience, all_of(waits())).await?),
            action => panic!("{action} is not a step"),
        })
    }
}

async fn replay(env: Env, recorded: Value) -> (Vec<String>, Value) {
    let capacity = recorded["capacity"].as_u64().unwrap() as u32;
    let scenario = Scenario {
        env,
        resource: env.resource(capacity),
        container: env.container(capacity.into(), (capacity / 2).into()),
        store: env.bounded_store(capacity as usize),
        signals: (0..4).map(|_| env.signal()).collect(),
        processes: env.shared(Vec::new()),
        names: env.shared(HashMap::new()),
        log: env.shared(Vec::new()),
    };
    for (number, script) in recorded["scripts"].as_array().unwrap().iter().enumerate() {
        let id = scenario.spawn(number.to_string(), script).id();
        scenario.processes.update(|all| all.push(id));
    }
    env.idle().await;
    let ending = [
        scenario.container.level() as usize,
        scenario.store.len(),
        scenario.resource.in_use() as usize,
        scenario.resource.queue_len(),
    ];
    (scenario.log.get(), ending.into())
}

#[test]
fn every_scenario_goes_as_it_did_on_simpy() {
    let scenarios = Vec::from_iter(include_str!("scenarios.jsonl").lines());
    assert_eq!(scenarios.len(), 100);
    for (line, text) in (1..).zip(scenarios) {
        let recorded: Value = serde_json::from_str(text).unwrap();
        let mut expected: Vec<String> = serde_json::from_value(recorded["log"].clone()).unwrap();
        let (kind, expected_ending) = (recorded["kind"].clone(), recorded["ending"].clone());
        let (mut log, ending) = run(move |env| replay(env, recorded));
        // A request that need not wait suspends in SimPy and not here, which reorders the lines of
        // different processes at one time.
        if kind != "ties" {
            for lines in [&mut log, &mut expected] {
                lines.sort_by_key(|line| line.split(' ').nth(1).map(String::from));
            }
        }
        assert_eq!(log, expected, "line {line}, {kind}");
        assert_eq!(ending, expected_ending, "line {line}, {kind}");
    }
}
