//! The whole test around the protocol.

use std::collections::BTreeMap;

use super::Scenario;
use super::bug::Bug;
use super::protocol::{DEPOSED, ELECTED, OVERWRITTEN, RECOVERED, Raft};

pub fn scenario(bug: Option<Bug>) -> Scenario<Raft> {
    let (mut leaders, mut chosen) = (BTreeMap::new(), Vec::new());
    Scenario::new(3, move |cx| Raft::start(bug, cx))
        .busy_for(3000)
        .settle_for(2500)
        .workload(200, |raft, cx| raft.propose(Some(cx.now()), cx))
        .invariant("a term has one leader", move |network| {
            let mut leading = network.nodes().filter(|(_, raft)| raft.is_leader());
            leading.all(|(id, raft)| *leaders.entry(raft.term).or_insert(id) == id)
        })
        .invariant("committed entries never change", move |network| {
            network.nodes().all(|(_, raft)| {
                let committed = raft.committed();
                chosen.extend_from_slice(committed.get(chosen.len()..).unwrap_or_default());
                chosen.starts_with(committed)
            })
        })
        .end_condition("all have committed a leader's log", |network| {
            let leader = network.nodes().find(|(_, raft)| raft.is_leader());
            leader.is_some_and(|(_, leader)| {
                (network.nodes()).all(|(_, raft)| raft.committed() == leader.log)
            })
        })
        .must_reach([ELECTED, DEPOSED, OVERWRITTEN, RECOVERED])
}
