//! A model that uses all that a cluster allows, and whose state depends on the order of its events.

use cotick::{Context, Entity, EntityId, EventKey, Simulation, When, World, after};
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub struct Rules {
    pub entities: u64,
    pub lookahead: u64,
}

impl World for Rules {
    type Time = u64;
    type Record = (u64, u64);
}

#[derive(Default)]
pub struct Node {
    pub hash: u64,
    pub timer: Option<EventKey>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Event {
    Token(u64),
    Note(String),
    /// A key that its receiver may cancel, whoever the event is for.
    Key(EventKey),
}

pub type Sim = Simulation<Node, Rules>;

impl Entity<Rules> for Node {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Rules>) {
        let value = match &event {
            Event::Token(value) => *value,
            Event::Note(text) => text.len() as u64,
            Event::Key(key) => cx.cancel(*key).is_some().into(),
        };
        self.hash =
            (self.hash.rotate_left(7) ^ value ^ cx.now()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if !matches!(event, Event::Token(_)) {
            return;
        }
        let Rules {
            entities,
            lookahead,
        } = *cx.world();
        let [to, other] = [(); 2].map(|()| EntityId::new(cx.rng().random_range(0..entities)));
        let delay = lookahead + cx.rng().random_range(0..3);
        let phase = if delay == 0 {
            cx.phase()
        } else {
            cx.rng().random_range(0..2)
        };
        let soon: When = after(delay).phase(phase);
        let note = Event::Note("x".repeat(self.hash as usize % 200));
        cx.send(to, Event::Token(self.hash), soon);
        match cx.rng().random_range(0..400) {
            0..40 => cx.emit((cx.id().index(), self.hash)),
            40..80 => {
                let key = cx.send_keyed(other, note, after(delay + 1));
                cx.send(to, Event::Key(key), soon);
            }
            80..120 => {
                let timer = cx.schedule_keyed(note, after(5));
                self.timer.replace(timer).and_then(|old| cx.cancel(old));
            }
            120..124 => {
                let key = cx.send_periodic(other, note, soon, 2);
                cx.send(other, Event::Key(key), after(delay + 7));
            }
            124 => cx.despawn_at(other, soon),
            125 => cx.stop(),
            126 => std::panic::resume_unwind(Box::new(format!("planted in {}", cx.id()))),
            _ => {}
        }
    }
}
