//! The memory system of a processor with 128 cores. Time is in cycles, and each part arbitrates
//! among the messages that reach it in one.

mod parts;

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId};

use crate::suite::{Run, Setting, Suite};
use parts::{CORES, LINK, LONGEST_DELAY, Message, Part};

/// Each core, and the message that starts it.
fn boot() -> impl Iterator<Item = (u32, Message)> {
    (0..CORES).map(|core| (core, Message::Data { core, line: 0 }))
}

impl Entity for Part {
    type Event = Message;

    fn handle(&mut self, message: Message, cx: &mut Context<Self>) {
        self.inbox.push(message);
        if cx.is_last_in_batch() {
            self.arbitrate(cx.now(), |to, message, time| {
                cx.send(EntityId::new(to.into()), message, time)
            });
        }
    }
}

fn on_cotick(cycles: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting.simulation(()).lookahead(LINK);
    sim.extend(Part::all());
    for (core, message) in boot() {
        sim.send(EntityId::new(core.into()), message, 0).unwrap();
    }
    let run = Run::of(|| sim.run_until(cycles).unwrap());
    run.giving(Checksum::of(
        sim.entities().map(|(_, part)| part.accesses()),
    ))
    .with_stats(sim.stats())
}

/// A wheel with a bucket for each cycle.
fn plain(cycles: u64) -> Run<u64> {
    let mut parts = Vec::from_iter(Part::all());
    let mut wheel = vec![Vec::new(); LONGEST_DELAY as usize];
    let mut woken = Vec::new();
    wheel[0].extend(boot());
    let run = Run::of(|| {
        for now in 0..cycles {
            for (to, message) in wheel[(now % LONGEST_DELAY) as usize].drain(..) {
                let inbox = &mut parts[to as usize].inbox;
                if inbox.is_empty() {
                    woken.push(to);
                }
                inbox.push(message);
            }
            for part in woken.drain(..) {
                parts[part as usize].arbitrate(now, |to, message, time| {
                    wheel[(time % LONGEST_DELAY) as usize].push((to, message));
                });
            }
        }
    });
    run.giving(Checksum::of(parts.iter().map(Part::accesses)))
}

pub fn cases(suite: &mut Suite) {
    let cycles = suite.length(600_000);
    suite
        .case("cache")
        .against("timing wheel", || plain(cycles))
        .run(|setting| on_cotick(cycles, setting));
}
