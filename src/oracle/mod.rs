//! Random models, a serial oracle, and the comparison of the engine with it.
//!
//! A model is written once, against the traits of [`api`], which both the engine and the oracle have.
//!
//! This is public only so that `cotick stress` and the tests can share it, and may change in any release. It
//! imports from the crate's root, since it may use only what a user can.

#![allow(missing_debug_implementations)]

/// An enum with the list of its values.
macro_rules! listed {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$value_doc:meta])* $value:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$value_doc])* $value,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$value,)*];
        }
    };
}

pub mod api;
mod choices;
pub mod clock;
mod dates;
pub mod dice;
mod entity;
pub mod jobs;
mod model;
pub mod owner;
mod pacer;
pub mod plain;
mod real;
mod setup;

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};

use crate::{FloatTime, Stats};

pub use model::{Feature, Model};
pub use plain::Coverage;
pub use setup::{Setup, Trouble};

use api::Note;
use clock::Clock;
use dice::digest;
use entity::Token;
use plain::{PlainExecutor, PlainSimulation};

/// What a comparison went through.
#[derive(Clone, Copy, Default)]
pub struct Checked {
    /// Events that the engine handled.
    pub events: u64,
    pub parallel_windows: u64,
    pub rebalances: u64,
    /// Events that the engine ran too early, and undid.
    pub undone: u64,
    pub coverage: Coverage,
}

impl Checked {
    pub fn add(&mut self, other: &Self) {
        self.events += other.events;
        self.parallel_windows += other.parallel_windows;
        self.rebalances += other.rebalances;
        self.undone += other.undone;
        self.coverage.0 |= other.coverage.0;
    }
}

/// The first difference between the engine and the oracle.
#[derive(Debug)]
pub struct Mismatch {
    pub model: Model,
    pub setup: Setup,
    pub difference: String,
}

/// Runs `model` on the oracle, and on the engine under each of `setups`.
pub fn check(model: Model, setups: &[Setup]) -> Result<Checked, Mismatch> {
    if model.has(Feature::FloatTime) {
        check_in::<FloatTime>(model, setups)
    } else {
        check_in::<u64>(model, setups)
    }
}

fn check_in<T: Clock>(model: Model, setups: &[Setup]) -> Result<Checked, Mismatch> {
    let oracle = move || {
        if model.has(Feature::Executor) {
            let mut oracle = PlainExecutor::<T>::new(model);
            (jobs::play(model, &mut oracle, model.seed), oracle.line.seen)
        } else if model.has(Feature::Shuffle) {
            let lookahead = model.lookahead::<T>();
            let (notes, ..) = run(
                model,
                Setup::default(),
                lookahead,
                model.seed,
                &Token::default(),
            );
            (notes, Coverage::default())
        } else {
            let mut oracle = PlainSimulation::new(model);
            (owner::play(&mut oracle, model.seed), oracle.line.seen)
        }
    };
    // The first set-up usually has one thread, which leaves a core for the oracle.
    let (sender, receiver) = mpsc::channel();
    rayon::spawn(move || _ = sender.send(catch_unwind(oracle)));
    let answer = LazyCell::new(|| {
        let result = receiver.recv().expect("the oracle's panics are caught");
        result.unwrap_or_else(|panic| resume_unwind(panic))
    });
    let checked = compare(model, || &answer.0, setups)?;
    Ok(Checked {
        coverage: answer.1,
        ..checked
    })
}

/// Checks that the engine notes just what is `expected`, under each of `setups`.
pub fn compare<'a, T: Clock>(
    model: Model,
    expected: impl Fn() -> &'a [Note<T>],
    setups: &[Setup],
) -> Result<Checked, Mismatch> {
    let mut checked = Checked::default();
    let mut first_keys = None;
    for &setup in setups {
        let mut ways = vec![("", model.lookahead::<T>(), model.seed)];
        let pacing = digest((model.seed, setup.threads));
        if model.is_portable() {
            ways.push(("with no lookahead and other pauses, ", None, pacing));
        } else if model.is_unattended() {
            ways.push(("with other pauses, ", model.lookahead::<T>(), pacing));
        }
        for (how, lookahead, pacing) in ways {
            let mismatch = |what: &str| Mismatch {
                model,
                setup,
                difference: format!("{how}{what}"),
            };
            // With spares, a double drop lowers the count and frees nothing.
            let tokens = vec![Token::default(); 1024];
            let run = || run(model, setup, lookahead, pacing, &tokens[0]);
            let result = catch_unwind(AssertUnwindSafe(run));
            let balance = Arc::strong_count(&tokens[0]).cmp(&tokens.len());
            if balance == Ordering::Less {
                std::mem::forget(tokens);
            }
            let (notes, keys, stats) = result.map_err(|_| mismatch("the engine panicked"))?;
            if let Some(difference) = first_difference(expected(), &notes) {
                return Err(mismatch(&difference));
            } else if *first_keys.get_or_insert(keys) != keys {
                return Err(mismatch("the keys differ from those of the first run"));
            }
            match balance {
                Ordering::Less => return Err(mismatch("an entity or event was dropped twice")),
                Ordering::Greater => return Err(mismatch("an entity or event was never dropped")),
                Ordering::Equal => {}
            }
            checked.events += stats.events;
            checked.parallel_windows += stats.parallel_windows;
            checked.rebalances += stats.rebalances;
            checked.undone += stats.undone;
        }
    }
    Ok(checked)
}

/// The engine's notes, a digest of the keys that it gave out, and its statistics.
fn run<T: Clock>(
    model: Model,
    setup: Setup,
    lookahead: Option<T::Delay>,
    pacing: u64,
    token: &Token,
) -> (Vec<Note<T>>, u64, Stats) {
    if model.has(Feature::Executor) {
        let (notes, stats) = real::executor::play(model, setup);
        (notes, 0, stats)
    } else {
        real::stage::play(model, setup, lookahead, pacing, token)
    }
}

/// Describes where two lists part, with the few items before.
fn first_difference<V: Debug + PartialEq>(expected: &[V], actual: &[V]) -> Option<String> {
    let longest = expected.len().max(actual.len());
    let index = (0..longest).find(|&index| expected.get(index) != actual.get(index))?;
    let (before, expected, actual) = (
        &expected[index.saturating_sub(3)..index],
        expected.get(index),
        actual.get(index),
    );
    Some(format!(
        "note {index} differs\n  oracle: {expected:?}\n  engine: {actual:?}\n  after: {before:?}"
    ))
}

/// The smallest case that `check` can be got to fail on, by dropping one thing at a time.
pub fn shrink(
    mut worst: Mismatch,
    mut check: impl FnMut(Model, Setup) -> Option<Mismatch>,
) -> Mismatch {
    loop {
        let Mismatch { model, setup, .. } = worst;
        let less = |value: u64| {
            [1, value / 2, value.saturating_sub(1)]
                .into_iter()
                .filter(|&less| less > 0)
        };
        let models = (less(model.width).map(|width| Model { width, ..model }))
            .chain(less(model.stages).map(|stages| Model { stages, ..model }))
            .chain(less(model.fuel).map(|fuel| Model { fuel, ..model }))
            .chain(
                Feature::ALL
                    .iter()
                    .map(|&feature| model.with(feature, false)),
            );
        let setups = less(setup.threads as u64)
            .map(|threads| Setup {
                threads: threads as usize,
                ..setup
            })
            .chain([Setup {
                trouble: Trouble::None,
                ..setup
            }]);
        let smaller = (setups.map(|setup| (model, setup)))
            .chain(models.map(|model| (model, setup)))
            .filter(|&case| case != (model, setup))
            .find_map(|(model, setup)| check(model, setup));
        match smaller {
            Some(smaller) => worst = smaller,
            None => return worst,
        }
    }
}
