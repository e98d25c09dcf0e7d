//! A consensus protocol: five Raft servers on a network that delays and loses messages. Time is in
//! ns. Nearly every event moves a timeout. The result is each server's term and committed entries.

mod server;

use std::collections::BinaryHeap;

use cotick::{Context, Entity, EntityId, EventKey};
use rand::Rng;

use crate::keyed::Keyed;
use crate::random::Stream;
use crate::suite::{Run, Setting, Suite};
use server::{Event, HEARTBEAT, Host, LEAST_LATENCY, MILLISECOND, SERVERS, Server};

const SEED: u64 = 3;

type Progress = Vec<(u32, usize)>;

#[derive(Clone, Default)]
struct Timers {
    election: Option<EventKey>,
    heartbeat: Option<EventKey>,
}

#[derive(Clone)]
struct Node {
    server: Server,
    timers: Timers,
}

impl Entity for Node {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self>) {
        self.server.on(event, &mut (cx, &mut self.timers));
    }
}

impl Host for (&mut Context<'_, Node>, &mut Timers) {
    fn now(&self) -> u64 {
        self.0.now()
    }

    fn rng(&mut self) -> &mut impl Rng {
        self.0.rng()
    }

    fn send(&mut self, to: usize, event: Event, time: u64) {
        self.0.send(EntityId::new(to as u64), event, time);
    }

    fn time_out_at(&mut self, time: u64) {
        let (cx, timers) = self;
        let moved = timers.election.and_then(|key| cx.reschedule(key, time));
        timers.election = moved.or_else(|| Some(cx.schedule_keyed(Event::ElectionTimeout, time)));
    }

    fn start_heartbeats(&mut self, first: u64) {
        let (cx, timers) = self;
        timers.heartbeat = Some(cx.send_periodic(cx.id(), Event::Heartbeat, first, HEARTBEAT));
    }

    fn stop_heartbeats(&mut self) {
        self.1.heartbeat.take().and_then(|key| self.0.cancel(key));
    }
}

fn on_cotick(end: u64, setting: Setting) -> Run<Progress> {
    let mut sim = setting.simulation(()).seed(SEED).lookahead(LEAST_LATENCY);
    sim.extend((0..SERVERS).map(|id| Node {
        server: Server::new(id),
        timers: Timers::default(),
    }));
    sim.send(EntityId::new(0), Event::ElectionTimeout, 1)
        .unwrap();
    let run = Run::of(|| sim.run_until(end).unwrap());
    let servers = sim
        .entities()
        .map(|(_, node)| (node.server.term, node.server.committed));
    run.giving(servers.collect()).with_stats(sim.stats())
}

/// A heap for the messages. So few timers are best kept in an array, which is searched.
struct Plain {
    now: u64,
    /// The server that is running.
    me: usize,
    streams: [Stream; SERVERS],
    sent: u64,
    /// By time and sequence number, with their receivers.
    messages: BinaryHeap<Keyed<(u64, u64), (usize, Event)>>,
    /// The election timers, and then the heartbeats.
    timers: [u64; 2 * SERVERS],
}

impl Host for Plain {
    fn now(&self) -> u64 {
        self.now
    }

    fn rng(&mut self) -> &mut impl Rng {
        &mut self.streams[self.me]
    }

    fn send(&mut self, to: usize, event: Event, time: u64) {
        self.sent += 1;
        self.messages.push(Keyed {
            key: (time, self.sent),
            event: (to, event),
        });
    }

    fn time_out_at(&mut self, time: u64) {
        self.timers[self.me] = time;
    }

    fn start_heartbeats(&mut self, first: u64) {
        self.timers[SERVERS + self.me] = first;
    }

    fn stop_heartbeats(&mut self) {
        self.timers[SERVERS + self.me] = u64::MAX;
    }
}

impl Plain {
    fn next(&mut self) -> (u64, (usize, Event)) {
        let (time, timer) = self
            .timers
            .into_iter()
            .zip(0..)
            .min_by_key(|timer| timer.0)
            .unwrap();
        if self
            .messages
            .peek()
            .is_some_and(|message| message.key.0 < time)
        {
            let Keyed { key, event } = self.messages.pop().unwrap();
            (key.0, event)
        } else if timer < SERVERS {
            (time, (timer, Event::ElectionTimeout))
        } else {
            self.timers[timer] += HEARTBEAT;
            (time, (timer - SERVERS, Event::Heartbeat))
        }
    }
}

fn plain(end: u64) -> Run<Progress> {
    let mut servers: [_; SERVERS] = std::array::from_fn(Server::new);
    let mut host = Plain {
        now: 0,
        me: 0,
        streams: std::array::from_fn(|id| Stream::new(SEED, id as u64)),
        sent: 0,
        messages: BinaryHeap::new(),
        timers: [u64::MAX; 2 * SERVERS],
    };
    host.time_out_at(1);
    let run = Run::of(|| {
        while let (now, (me, event)) = host.next()
            && now < end
        {
            (host.now, host.me) = (now, me);
            servers[me].on(event, &mut host);
        }
    });
    run.giving(servers.map(|server| (server.term, server.committed)).into())
}

pub fn cases(suite: &mut Suite) {
    let end = suite.length(4 * 3600) * 1000 * MILLISECOND;
    suite
        .case("raft")
        .against("heap", || plain(end))
        .run(|setting| on_cotick(end, setting));
}
