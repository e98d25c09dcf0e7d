//! TCP-like flows within and between two data centres. Time is in ns.

mod nodes;
mod plain;
mod topology;

use cotick::{Context, Entity, EntityId, after};

use crate::suite::{Run, Setting, Suite};
use nodes::{ACK_NS, Event, Io, Node, Timer, starts, totals};

impl Entity for Node {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self>) {
        self.on(event, cx);
    }
}

impl Io for Context<'_, Node> {
    fn now(&self) -> u64 {
        Context::now(self)
    }

    #[inline(always)]
    fn send(&mut self, to: u32, event: Event, at: u64) {
        Context::send(self, EntityId::new(to.into()), event, at);
    }

    fn arm(&mut self, _: u32, timer: &mut Timer) {
        let moved = timer
            .key
            .and_then(|key| self.reschedule(key, timer.deadline));
        timer.key = moved.or_else(|| Some(self.schedule_keyed(Event::Timeout, timer.deadline)));
    }
}

fn on_cotick(nodes: &[Node], end: u64, setting: Setting) -> Run<[u64; 4]> {
    let mut sim = setting.simulation(()).lookahead(ACK_NS + 1000);
    sim.extend(nodes.iter().cloned());
    for switch in (0..nodes.len() as u64).step_by(5) {
        sim.colocate(EntityId::new(switch)..=EntityId::new(switch + 4))
            .unwrap();
    }
    for (id, time) in starts(nodes) {
        sim.send(EntityId::new(id.into()), Event::Start, after(time))
            .unwrap();
    }
    let run = Run::of(|| sim.run_until(end).unwrap());
    run.giving(totals(sim.entities().map(|(_, node)| node)))
        .with_stats(sim.stats())
}

pub fn cases(suite: &mut Suite) {
    for (side, end) in [(16, 4_000_000), (4, 40_000_000)] {
        let (nodes, end) = (topology::build(side), suite.length(end));
        suite
            .case(&format!("network/{}-nodes", nodes.len()))
            .against("ring of buckets", || plain::run::<true>(&nodes, end))
            .against("heap", || plain::run::<false>(&nodes, end))
            .run(|setting| on_cotick(&nodes, end, setting));
    }
}
