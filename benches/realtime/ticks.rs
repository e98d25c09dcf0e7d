//! The time of one tick, on a clock that never sleeps.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cotick::realtime::{Checksum, ManualClock, Pacer, Rate};
use cotick::{Context, Entity, EntityId, Group, Placement, Simulation, after};
use cotick_benches::random::seed;
use cotick_benches::{Case, Sample};
use rayon::prelude::*;

const WARM_UP: u64 = 40;

#[derive(Clone, Hash)]
struct Body {
    position: [i32; 2],
    velocity: [i32; 2],
    noise: u64,
    /// The rounds of arithmetic in an update.
    work: u32,
}

impl Body {
    fn all(count: u64, work: u32) -> impl Iterator<Item = Self> {
        (0..count).map(move |noise| Self {
            position: [0; 2],
            velocity: [noise as i32 % 7, 1],
            noise,
            work,
        })
    }

    #[inline]
    fn update(&mut self) {
        for (position, speed) in self.position.iter_mut().zip(self.velocity) {
            *position = (*position + speed) & 0xFFF;
        }
        for _ in 0..self.work {
            self.noise = (self.noise ^ self.noise >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        }
    }
}

/// How an entity comes to run every tick.
#[derive(Clone, Copy)]
enum Wake {
    Schedule,
    Periodic,
    Multicast,
}

impl Entity for Body {
    type Event = Wake;

    #[inline]
    fn handle(&mut self, wake: Wake, cx: &mut Context<Self>) {
        self.update();
        if let Wake::Schedule = wake {
            cx.schedule(wake, after(1));
        }
    }
}

#[derive(Clone, Copy)]
struct Load {
    active: u64,
    work: u32,
    ticks: u64,
}

impl Load {
    /// Times the ticks after a warm-up.
    fn time(self, mut tick: impl FnMut()) -> Sample {
        (0..WARM_UP).for_each(|_| tick());
        Sample::of(|| {
            (0..self.ticks).for_each(|_| tick());
            self.ticks
        })
    }

    /// Checks some of the bodies against a plain loop.
    fn check<'a>(self, bodies: impl Iterator<Item = &'a Body>) {
        let expected = Body::all(self.active, self.work)
            .step_by(97)
            .map(|mut body| {
                (0..WARM_UP + self.ticks).for_each(|_| body.update());
                body
            });
        assert_eq!(Checksum::of(bodies.step_by(97)), Checksum::of(expected));
    }

    fn paced(self, threads: usize, placement: Placement, wake: Wake, sleeping: u64) -> Sample {
        let mut world = Simulation::new().threads(threads).placement(placement);
        world.extend(Body::all(self.active, self.work));
        let mut ids = (0..self.active).map(EntityId::new);
        let sent = match wake {
            Wake::Schedule => ids.try_for_each(|id| world.send(id, wake, 0)),
            Wake::Periodic => ids.try_for_each(|id| world.send_periodic(id, wake, 0, 1).map(drop)),
            Wake::Multicast => world.multicast_periodic(Group::ALL, wake, 0, 1).map(drop),
        };
        sent.expect("the entities are there");
        // They start just after the last tick, and are spread over an hour at 128 Hz.
        for timer in 0..sleeping {
            let due = WARM_UP + self.ticks + seed(timer) % (128 * 3600);
            let sent = world.send_keyed(EntityId::new(timer % self.active), wake, due);
            sent.expect("the entity is there");
        }
        let rate = Rate::hz(128.0).expect("it is a rate");
        let mut pacer = Pacer::fixed(world, rate).clock(ManualClock::new());
        let mut slowest = Duration::ZERO;
        let sample = self.time(|| {
            let started = Instant::now();
            pacer.tick().expect("no handler fails");
            slowest = slowest.max(started.elapsed());
        });
        if sleeping > 0 {
            let moves = pacer.model().stats().rebalances;
            println!("  (slowest tick {slowest:.1?}, warm-up included; {moves} rebalances)");
        }
        assert_eq!(pacer.model().pending() as u64, self.active + sleeping);
        self.check(pacer.model().entities().map(|(_, body)| body));
        sample
    }

    fn plain(self, tick: fn(&mut [Body])) -> Sample {
        let mut bodies = Vec::from_iter(Body::all(self.active, self.work));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
        let timed = || self.time(|| tick(black_box(&mut bodies)));
        let sample = pool.expect("the threads start").install(timed);
        self.check(bodies.iter());
        sample
    }
}

pub fn cases() -> Vec<Case> {
    let sleeping = [(100, 20_000, 1), (100, 20_000, 2), (10_000, 500, 2)];
    let sleeping = sleeping.map(|(active, ticks, threads)| {
        let load = Load {
            active,
            work: 0,
            ticks,
        };
        let with =
            |timers, placement| move || load.paced(threads, placement, Wake::Schedule, timers);
        Case::new(format!("tick/sleeping/{active} active on {threads}"))
            .with("none", with(0, Placement::Measured))
            .with("a million", with(1_000_000, Placement::Measured))
            .with(
                "a million, Placement::Even",
                with(1_000_000, Placement::Even),
            )
    });
    let active = [(0, 100), (64, 20)].map(|(work, ticks)| {
        let load = Load {
            active: 100_000,
            work,
            ticks,
        };
        let paced = |threads, wake| move || load.paced(threads, Placement::Measured, wake, 0);
        Case::new(format!("tick/100k active/work {work}"))
            .with("par_iter_mut, 2 threads", move || {
                load.plain(|bodies| bodies.par_iter_mut().for_each(Body::update))
            })
            .with("iter_mut", move || {
                load.plain(|bodies| bodies.iter_mut().for_each(Body::update))
            })
            .with("schedule, 2 threads", paced(2, Wake::Schedule))
            .with("schedule, 1 thread", paced(1, Wake::Schedule))
            .with("periodic, 2 threads", paced(2, Wake::Periodic))
            .with("periodic, 1 thread", paced(1, Wake::Periodic))
            .with("multicast, 2 threads", paced(2, Wake::Multicast))
            .with("multicast, 1 thread", paced(1, Wake::Multicast))
    });
    sleeping.into_iter().chain(active).collect()
}
