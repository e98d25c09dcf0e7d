//! Each node is a turmoil host with a UDP socket.
//!
//! It is spared some work. A datagram carries only the number of a message, invariants are checked once
//! in a step, and of the faults it has only crashes, partitions and cuts.

use std::cell::{Ref, RefCell};
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;
use std::time::Duration;

use cotick::harness::{Fault, Script};
use rand::RngExt;
use turmoil::net::UdpSocket;

use crate::message::Message;
use crate::peer::protocol::Raft;
use crate::peer::{BUSY_UNTIL, END, History, NODES, Node, NodeContext, REQUEST_GAP, check_end};

const PORT: u16 = 9000;

struct Cluster {
    rafts: [RefCell<Option<Raft>>; NODES],
    contexts: [RefCell<NodeContext<Raft>>; NODES],
    sent: RefCell<Vec<(usize, Message)>>,
}

fn address(id: usize) -> IpAddr {
    Ipv4Addr::new(192, 168, 0, 1 + id as u8).into()
}

async fn serve(id: usize, cluster: Rc<Cluster>) -> turmoil::Result {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?;
    let (mut received, mut request) = (None, 0);
    loop {
        let wait = {
            let now = turmoil::sim_elapsed().unwrap().as_millis() as u64;
            let (cx, mut raft) = (
                &mut *cluster.contexts[id].borrow_mut(),
                cluster.rafts[id].borrow_mut(),
            );
            cx.now = now;
            let raft = raft.get_or_insert_with(|| Raft::start(None, cx));
            let mut sent = cluster.sent.borrow_mut();
            if let Some(number) = received {
                let (from, message) = sent[number];
                raft.receive(from, message, cx);
            }
            cx.fire_timers(raft);
            if request <= now {
                raft.propose(Some(now), cx);
                let next = now + cx.rng().random_range(REQUEST_GAP);
                request = if next < BUSY_UNTIL { next } else { u64::MAX };
            }
            for (to, message) in cx.outbox.drain(..) {
                socket.try_send_to(&sent.len().to_le_bytes(), (address(to), PORT))?;
                sent.push((id, message));
            }
            Duration::from_millis(cx.next_deadline().min(request) - now)
        };
        let mut datagram = [0; size_of::<usize>()];
        let arrived = tokio::time::timeout(wait, socket.recv_from(&mut datagram)).await;
        received = arrived
            .ok()
            .transpose()?
            .map(|_| usize::from_le_bytes(datagram));
    }
}

/// A step is `STEP` milliseconds.
pub fn run<const STEP: u64>(script: &Script) {
    let cluster = Rc::new(Cluster {
        rafts: Default::default(),
        contexts: std::array::from_fn(|id| RefCell::new(NodeContext::new(id, script.seed))),
        sent: RefCell::default(),
    });
    let mut sim = turmoil::Builder::new()
        .rng_seed(script.seed)
        .tick_duration(Duration::from_millis(STEP))
        .min_message_latency(Duration::from_millis(1))
        .max_message_latency(Duration::from_millis(10))
        .build();
    for id in 0..NODES {
        let cluster = Rc::clone(&cluster);
        sim.host(address(id), move || serve(id, Rc::clone(&cluster)));
    }
    let changes = script
        .faults
        .iter()
        .flat_map(|(fault, ticks)| [(ticks.start, false, fault), (ticks.end, true, fault)]);
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|&(time, heals, _)| std::cmp::Reverse((time, heals)));
    let mut history = History::default();

    for now in (0..END).step_by(STEP as usize) {
        while let Some((_, heals, fault)) = changes.pop_if(|change| change.0 <= now) {
            match *fault {
                Fault::Crash(id) => {
                    match heals {
                        true => sim.bounce(address(id)),
                        false => sim.crash(address(id)),
                    }
                    cluster.rafts[id].take();
                    cluster.contexts[id].borrow_mut().deadlines = [u64::MAX; 2];
                }
                Fault::Partition(_) | Fault::Cut(_) => {
                    let links = (0..NODES * NODES).map(|link| (link / NODES, link % NODES));
                    for (from, to) in links.filter(|&(from, to)| fault.affects(from, to)) {
                        match heals {
                            true => sim.repair_oneway(address(from), address(to)),
                            false => sim.partition_oneway(address(from), address(to)),
                        }
                    }
                }
                _ => {}
            }
        }
        sim.step().unwrap();
        let rafts = cluster
            .rafts
            .iter()
            .map(|raft| Ref::filter_map(raft.borrow(), Option::as_ref));
        history.check(
            rafts
                .enumerate()
                .filter_map(|(id, raft)| Some((id, raft.ok()?))),
        );
    }
    let rafts = cluster.rafts.each_ref().map(|raft| raft.take().unwrap());
    check_end(rafts.each_ref());
}
