//! Timers as a simulation's keyed events. Each entity has up to 1,000, which expire into its handler.

use cotick::{Context, Entity, EntityId, EventKey, Simulation, after};
use cotick_benches::random::Random;

use crate::{MINUTE, Timers};

#[derive(Default)]
struct Holder {
    /// Events with their delays.
    timers: Vec<(u64, u64)>,
    keys: Vec<EventKey>,
    sum: u64,
}

#[derive(Clone, Copy)]
enum Event {
    Timer(u64),
    Insert,
    Cancel,
}

impl Event {
    fn timer(event: Option<Self>) -> u64 {
        match event {
            Some(Self::Timer(timer)) => timer,
            _ => panic!("a timer was lost"),
        }
    }
}

impl Entity for Holder {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self>) {
        match event {
            Event::Timer(timer) => self.sum += timer,
            Event::Insert => {
                let insert = |&(timer, ms)| cx.schedule_keyed(Event::Timer(timer), after(ms));
                self.keys.extend(self.timers.iter().map(insert));
            }
            Event::Cancel => {
                let cancelled = self.keys.iter().map(|&key| Event::timer(cx.cancel(key)));
                self.sum += cancelled.sum::<u64>();
            }
        }
    }
}

pub type ByOwner = Keyed<false>;
pub type InHandlers = Keyed<true>;

pub struct Keyed<const IN_HANDLERS: bool> {
    world: Simulation<Holder>,
    /// The holder and delay of each timer.
    timers: Vec<(EntityId, u64)>,
    keys: Vec<EventKey>,
}

impl<const IN_HANDLERS: bool> Keyed<IN_HANDLERS> {
    fn tell_all(&mut self, event: Event) {
        for id in (0..self.world.entity_count() as u64).map(EntityId::new) {
            (self.world.send(id, event, after(0))).expect("it is not past");
        }
        self.world.step().expect("no handler fails");
    }

    fn take_sums(&mut self) -> u64 {
        let holders = self.world.entities_mut();
        (holders.map(|(_, holder)| std::mem::take(&mut holder.sum))).sum()
    }
}

impl<const IN_HANDLERS: bool> Timers for Keyed<IN_HANDLERS> {
    const NAME: &str = match IN_HANDLERS {
        true => "Simulation, in handlers",
        false => "Simulation, by its owner",
    };

    fn new() -> Self {
        Self {
            world: Simulation::new().threads(1),
            timers: Vec::new(),
            keys: Vec::new(),
        }
    }

    fn plan(&mut self, delays: Vec<u64>) {
        let count = (delays.len() / 100).min(1000);
        let missing = self.world.entity_count()..count;
        self.world.extend(missing.map(|_| Holder::default()));
        let holders = (0..count as u64).map(EntityId::new).cycle();
        self.timers = holders.zip(delays).collect();
        self.keys.clear();
        for (_, holder) in self.world.entities_mut() {
            holder.timers.clear();
            holder.keys.clear();
        }
        for (timer, &(id, delay)) in (0..).zip(&self.timers) {
            self.world[id].timers.push((timer, delay));
        }
    }

    fn insert(&mut self) {
        if IN_HANDLERS {
            return self.tell_all(Event::Insert);
        }
        let insert = |(timer, &(id, delay))| {
            let sent = self.world.send_keyed(id, Event::Timer(timer), after(delay));
            sent.expect("it is not past")
        };
        self.keys.extend((0..).zip(&self.timers).map(insert));
    }

    fn shuffle(&mut self, random: &mut Random) {
        random.shuffle(&mut self.keys);
        (self.world.entities_mut()).for_each(|(_, holder)| random.shuffle(&mut holder.keys));
    }

    fn cancel(&mut self) -> u64 {
        if IN_HANDLERS {
            self.tell_all(Event::Cancel);
            return self.take_sums();
        }
        let keys = self.keys.iter();
        keys.map(|&key| Event::timer(self.world.cancel(key))).sum()
    }

    fn expire(&mut self) -> u64 {
        self.world.run_for(MINUTE).expect("no handler fails");
        self.take_sums()
    }
}
