//! A loop written for this one test: one random stream, FIFO ties, and no shrinking, timeline or limits.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use cotick::harness::{Fault, Script};
use cotick_benches::random::Random;
use rand::RngExt;

use crate::message::Message;
use crate::peer::protocol::Raft;
use crate::peer::{BUSY_UNTIL, END, History, NODES, Node, NodeContext, REQUEST_GAP, check_end};

#[derive(Clone, Copy)]
enum Event {
    Begin(usize),
    End(usize),
    Start(usize),
    Wake(usize),
    Request(usize),
    Message(usize, usize, Message),
}

/// The key is the time, and then a sequence number.
struct Scheduled(u64, Event);

impl Ord for Scheduled {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl PartialOrd for Scheduled {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Scheduled {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Scheduled {}

struct Host {
    raft: Option<Raft>,
    cx: NodeContext<Raft>,
    down_until: u64,
    paused_until: u64,
    /// The wake-up that counts. A timer that is put off needs no new one.
    wake: u64,
}

struct Network<'a> {
    script: &'a Script,
    heap: BinaryHeap<Scheduled>,
    sequence: u64,
    random: Random,
    lasting: Vec<usize>,
    last_arrival: [[u64; NODES]; NODES],
}

impl Network<'_> {
    fn push(&mut self, time: u64, event: Event) {
        self.sequence += 1;
        self.heap.push(Scheduled(time << 32 | self.sequence, event));
    }

    fn send(&mut self, now: u64, from: usize, to: usize, message: Message) {
        let (mut held, mut copy, mut in_order) = (0, None, true);
        for &index in &self.lasting {
            let (fault, ticks) = &self.script.faults[index];
            let (random, left) = (&mut self.random, ticks.end - now);
            match *fault {
                _ if !fault.affects(from, to) => {}
                Fault::Delay(_, extra) => held = extra.min(left),
                Fault::Reorder(_, most) => (held, in_order) = (random.below(most).min(left), false),
                Fault::Duplicate(_, percent) if random.below(100) < percent.into() => {
                    copy = Some(random.below(300).min(left));
                }
                Fault::Duplicate(..) => {}
                Fault::Loss(_, percent) if random.below(100) >= percent.into() => {}
                _ => return,
            }
        }
        let mut arrival = now + held + 1 + self.random.below(10);
        if in_order {
            arrival = arrival.max(self.last_arrival[from][to]);
            self.last_arrival[from][to] = arrival;
        }
        self.push(arrival, Event::Message(to, from, message));
        if let Some(later) = copy {
            self.push(arrival + later, Event::Message(to, from, message));
        }
    }

    fn begin(&mut self, index: usize, hosts: &mut [Host; NODES]) {
        let (fault, end) = (
            &self.script.faults[index].0,
            self.script.faults[index].1.end,
        );
        match *fault {
            Fault::Crash(id) => {
                let host = &mut hosts[id];
                (host.raft, host.cx.deadlines, host.wake) = (None, [u64::MAX; 2], u64::MAX);
                host.down_until = host.down_until.max(end);
                self.push(end, Event::Start(id));
            }
            Fault::Pause(id) => hosts[id].paused_until = hosts[id].paused_until.max(end),
            _ => {
                self.lasting.push(index);
                self.push(end, Event::End(index));
            }
        }
    }
}

pub fn run(script: &Script) {
    let mut network = Network {
        script,
        heap: BinaryHeap::with_capacity(64),
        sequence: 0,
        random: Random(script.seed),
        lasting: Vec::new(),
        last_arrival: [[0; NODES]; NODES],
    };
    for (index, (_, ticks)) in script.faults.iter().enumerate() {
        network.push(ticks.start, Event::Begin(index));
    }
    let mut hosts: [Host; NODES] = std::array::from_fn(|id| {
        network.push(0, Event::Start(id));
        network.push(1, Event::Request(id));
        Host {
            raft: None,
            cx: NodeContext::new(id, script.seed),
            down_until: 0,
            paused_until: 0,
            wake: u64::MAX,
        }
    });
    let mut history = History::default();

    while let Some(Scheduled(key, event)) = network.heap.pop().filter(|next| next.0 >> 32 < END) {
        let id = match event {
            Event::Begin(index) => {
                network.begin(index, &mut hosts);
                continue;
            }
            Event::End(index) => {
                network.lasting.retain(|&other| other != index);
                continue;
            }
            Event::Start(id) | Event::Wake(id) | Event::Request(id) | Event::Message(id, ..) => id,
        };
        let (now, host) = (key >> 32, &mut hosts[id]);
        if now < host.paused_until {
            network.push(host.paused_until, event);
            continue;
        }
        let cx = &mut host.cx;
        cx.now = now;
        match (event, &mut host.raft) {
            (Event::Start(_), None) if now >= host.down_until => {
                host.raft = Some(Raft::start(None, cx))
            }
            (Event::Message(_, from, message), Some(raft)) => raft.receive(from, message, cx),
            (Event::Wake(_), Some(raft)) if host.wake <= now => {
                host.wake = u64::MAX;
                cx.fire_timers(raft);
            }
            (Event::Request(_), raft) => {
                raft.iter_mut().for_each(|raft| raft.propose(Some(now), cx));
                let next = now + cx.rng().random_range(REQUEST_GAP);
                if next < BUSY_UNTIL {
                    network.push(next, event);
                }
            }
            _ => continue,
        }
        for (to, message) in cx.outbox.drain(..) {
            network.send(now, id, to, message);
        }
        if cx.next_deadline() < host.wake {
            host.wake = cx.next_deadline();
            network.push(host.wake.max(now), Event::Wake(id));
        }
        let up = hosts.iter().map(|host| host.raft.as_ref()).enumerate();
        history.check(up.filter_map(|(id, raft)| Some((id, raft?))));
    }
    check_end(hosts.each_ref().map(|host| host.raft.as_ref().unwrap()));
}
