//! A node that sends to all others in each tick, and writes down what happens to it.

use std::ops::Range;

use cotick::harness::{
    Counterexample, Network, Node, NodeContext, Scenario, ScenarioError, Script,
};
use rand::Rng;

/// The ticks in which probes send.
pub const SENDING: Range<u64> = 0..100;

#[derive(Debug, Default)]
pub struct Probe {
    /// The messages since it last started.
    pub received: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diary {
    pub starts: Vec<u64>,
    /// The tick of each wake-up, with a random number.
    pub wakes: Vec<(u64, u64)>,
    pub letters: Vec<Letter>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Letter {
    pub from: usize,
    pub sent: u64,
    pub arrived: u64,
}

impl Node for Probe {
    type Message = u64;
    type Timer = ();
    type Disk = Diary;

    fn receive(&mut self, from: usize, sent: u64, cx: &mut NodeContext<Self>) {
        let arrived = cx.now();
        self.received += 1;
        cx.disk().letters.push(Letter {
            from,
            sent,
            arrived,
        });
    }

    fn wake(&mut self, (): (), cx: &mut NodeContext<Self>) {
        let wake = (cx.now(), cx.rng().next_u64());
        cx.disk().wakes.push(wake);
        if SENDING.contains(&cx.now()) {
            cx.peers().for_each(|peer| cx.send(peer, wake.0));
            cx.set_timer((), 1);
        }
    }
}

pub fn probes(nodes: usize) -> Scenario<Probe> {
    let start = |cx: &mut NodeContext<Probe>| {
        let now = cx.now();
        cx.disk().starts.push(now);
        cx.set_timer((), 0);
        Probe::default()
    };
    Scenario::new(nodes, start).busy_for(100).settle_for(50)
}

pub fn finished<N: Node>(scenario: &Scenario<N>, script: &str) -> Network<N> {
    let Script { seed, faults } = script.parse().unwrap();
    let mut network = scenario.network(seed).unwrap();
    for (fault, ticks) in faults {
        network.inject(fault, ticks).unwrap();
    }
    network.finish().unwrap();
    network
}

pub fn diaries(script: &str) -> Vec<Diary> {
    finished(&probes(3), script).disks().cloned().collect()
}

impl Diary {
    pub fn from(&self, node: usize) -> impl Iterator<Item = Letter> {
        self.letters
            .iter()
            .copied()
            .filter(move |letter| letter.from == node)
    }

    /// When the letters from a node were sent, in the order of their arrival.
    pub fn sent_by(&self, node: usize) -> Vec<u64> {
        self.from(node).map(|letter| letter.sent).collect()
    }
}

#[track_caller]
pub fn failure<T: std::fmt::Debug>(result: Result<T, ScenarioError>) -> Counterexample {
    match result {
        Err(ScenarioError::Failed(failure)) => *failure,
        other => panic!("{other:?}"),
    }
}
