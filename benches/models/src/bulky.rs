//! Entities that are dear to copy, in a model that would otherwise suit speculation: each event
//! counts a visit in its entity's table, and moves on after a continuous delay.

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, after};

use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const ENTITIES: u64 = 4096;
const EVENTS_EACH: u64 = 4;
const LONGEST_DELAY: u64 = 1 << 30;

#[derive(Clone)]
struct Table<T>(T);

impl<T: AsMut<[u64]> + Send> Entity for Table<T> {
    type Event = u64;

    fn handle(&mut self, token: u64, cx: &mut Context<Self>) {
        let counts = self.0.as_mut();
        let count = &mut counts[token as usize % counts.len()];
        *count += 1;
        let token = mix(token ^ *count);
        let stays = token >> 62 != 0;
        let to = if stays {
            cx.id()
        } else {
            EntityId::new((token >> 32) % ENTITIES)
        };
        cx.send(to, token, after(token % LONGEST_DELAY));
    }
}

fn on_cotick<T>(empty: &T, end: u64, setting: Setting) -> Run<u64>
where
    T: AsRef<[u64]> + AsMut<[u64]> + Clone + Send,
{
    let mut sim = setting.simulation(());
    sim.extend((0..ENTITIES).map(|_| Table(empty.clone())));
    for event in 0..ENTITIES * EVENTS_EACH {
        let token = mix(event);
        sim.send(
            EntityId::new(event % ENTITIES),
            token,
            token % LONGEST_DELAY,
        )
        .unwrap();
    }
    let run = Run::of(|| sim.run_until(end).unwrap());
    run.giving(Checksum::of(
        sim.entities().map(|(_, table)| table.0.as_ref()),
    ))
    .with_stats(sim.stats())
}

pub fn cases(suite: &mut Suite) {
    let end = suite.length(100) * LONGEST_DELAY;
    let (array, vector) = ([0; 512], vec![0; 32]);
    suite
        .case("cost/4-KB-entities")
        .against("no speculation", || {
            on_cotick(&array, end, Setting::Default)
        })
        .run(|setting| on_cotick(&array, end, setting));
    suite
        .case("cost/entities-with-a-Vec")
        .against("no speculation", || {
            on_cotick(&vector, end, Setting::Default)
        })
        .run(|setting| on_cotick(&vector, end, setting));
}
