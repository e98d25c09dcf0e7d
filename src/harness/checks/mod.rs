//! Checks that run a model twice, with something changed that must not matter, and compare the runs.

mod difference;
mod effects;
mod pair;
pub(super) mod report;
mod search;

use std::fmt::Debug;

use crate::engine::team::Placement;
use crate::simulation::{Entity, Simulation, World};
use pair::{Comparable, Pair};
use report::{CheckError, Variation};

const THREADS: [usize; 3] = [2, 3, 8];
/// Each shuffle leaves a tie of two events as it was half of the time, as each repeat may leave the order
/// of a small `HashMap`.
const TRIES: usize = 16;

/// Checks that a model gives the same entities, world and records on 2, 3 and 8 threads as on one.
///
/// They differ only if handlers reach around the engine: to a static, a lock, an atomic, the clock,
/// or the order of a `HashMap`. As with any test for races, a pass is evidence and not proof.
///
/// - `build` makes the simulation afresh, with its first events. It is called many times. Its threads
///   and placement are replaced, and its lookahead is kept.
/// - `until` is the time to run to. A run that is stopped or runs dry ends sooner.
/// - `view` gives the part of an entity that counts as the result. Like the world, it must equal itself,
///   so give the bits of a float that may be NaN.
///
/// # Cost
///
/// Two simulations run side by side, and are compared only as often as the events pay for: each event
/// for 32 entities, or a like amount of the world. So time grows with events plus entities, never with
/// entities times batches. In a large model, a difference that has gone by the next comparison is not seen.
///
/// Once the runs have parted, a few replays close in on the batch. A race may not happen again in
/// them, and the [`Divergence`](report::Divergence) then names a stretch of batches.
///
/// # Errors
///
/// The first batch and entity at which the runs part, the model's own failure, or that no event ran.
/// If two runs on one thread differ too, that is reported instead, as [`Variation::Repeated`].
pub fn check_threads<M, W, V>(
    build: impl Fn() -> Simulation<M, W>,
    until: W::Time,
    view: impl Fn(&M) -> V,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W>,
    W: World<Record: PartialEq + Debug> + PartialEq + Debug,
    V: PartialEq + Debug,
{
    let pair = |variation| {
        let other = match variation {
            Variation::Threads(threads) => build().threads(threads).placement(Placement::Even),
            _ => build().threads(1),
        };
        Pair::new([build().threads(1), other], variation, until, &view)
    };
    let result = search::earliest(THREADS.map(Variation::Threads), pair);
    unless_unrepeatable(result, pair)
}

/// Checks that a model's entities, world and records do not depend on the order of simultaneous events.
///
/// That order is FIFO and always the same, but it follows from who sent what first, so a result that
/// rests on it may change when entities are renumbered. This runs the model with each entity's events
/// in a batch, and the serial ones, shuffled in 16 ways. Give events that must come in order different
/// [phases](crate::When::phase), or collect them until the
/// [last in the batch](crate::Context::is_last_in_batch).
///
/// ```
/// use cotick::{Context, Entity, Simulation, harness};
///
/// struct Account(u64);
///
/// impl Entity for Account {
///     type Event = fn(u64) -> u64;
///
///     fn handle(&mut self, change: Self::Event, _: &mut Context<Self>) {
///         self.0 = change(self.0);
///     }
/// }
///
/// let build = || {
///     let mut bank = Simulation::new();
///     let account = bank.spawn(Account(100));
///     bank.send(account, |balance| balance + 50, 30).unwrap();
///     bank.send(account, |balance| balance * 2, 30).unwrap();
///     bank
/// };
/// let tie = harness::check_ties(build, 100, |account| account.0).unwrap_err();
/// assert_eq!(
///     tie.to_string(),
///     "with ties shuffled, the runs part at time 30, phase 0, round 0: \
///      the view of entity 0 is 250, not 300",
/// );
/// ```
///
/// Records may change places. A shuffle changes [`EventKey`](crate::EventKey)s, so `view` should leave
/// keys out. If only an invariant must hold whatever the order, test that under
/// [`Simulation::shuffle_ties`], or in a [`Scenario`](crate::harness::Scenario). The arguments and the cost
/// are those of [`check_threads`].
///
/// # Errors
///
/// The first batch and entity that a shuffle changes, the model's own failure, or that no event ran.
/// If the runs also differ with no shuffle, that is reported instead, as [`Variation::Repeated`].
pub fn check_ties<M, W, V>(
    build: impl Fn() -> Simulation<M, W>,
    until: W::Time,
    view: impl Fn(&M) -> V,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W>,
    W: World<Record: PartialEq + Debug> + PartialEq + Debug,
    V: PartialEq + Debug,
{
    let pair = |variation| {
        let mut other = build().threads(1);
        if let Variation::ShuffledTies(seed) = variation {
            other = other.shuffle_ties(seed);
        }
        Pair::new([build().threads(1), other], variation, until, &view)
    };
    let result = search::earliest((0..TRIES as u64).map(Variation::ShuffledTies), pair);
    unless_unrepeatable(result, pair)
}

/// Checks that handlers have no effect outside their entity and their context, as
/// [`Simulation::speculate`] requires.
///
/// Speculation may undo a handler and run it again, but cannot undo a write to a static, through an
/// `Arc`, or to an atomic or a lock in the world. This runs handlers a second time on a copy of the
/// simulation, throws the copy away, and looks for what has changed. It uses one thread, so its result
/// does not depend on timing, or on whether the engine would choose to speculate. Serial events are never
/// undone, and run once.
///
/// It sees an effect that reaches a view, the world or a record. For one that nothing in the model reads,
/// such as a counter in a static, have `view` read it. It cannot see output to a file or a terminal.
///
/// The arguments and the cost are those of [`check_threads`], with a snapshot for each comparison. In a
/// large model, that makes a stretch of several batches, and what a serial event sends within one
/// is not run again.
///
/// # Errors
///
/// The first batch with such an effect, the model's own failure, or that no event ran. If two plain runs
/// differ too, that is reported instead, as [`Variation::Repeated`].
pub fn check_effects<M, W, V>(
    build: impl Fn() -> Simulation<M, W>,
    until: W::Time,
    view: impl Fn(&M) -> V,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W, Event: Clone> + Clone,
    W: World<Record: Clone + PartialEq + Debug> + Clone + PartialEq + Debug,
    V: PartialEq + Debug,
{
    let pair = |variation| {
        Pair::new(
            [(); 2].map(|()| build().threads(1)),
            variation,
            until,
            &view,
        )
    };
    unless_unrepeatable(effects::find(|| pair(Variation::Undone)), pair)
}

/// Blames a divergence on what was varied only if the model goes the same way with nothing varied.
fn unless_unrepeatable<'a, M, W, V>(
    result: Result<(), CheckError<W::Time>>,
    pair: impl Fn(Variation) -> Pair<'a, M, W, V>,
) -> Result<(), CheckError<W::Time>>
where
    M: Entity<W> + 'a,
    W: Comparable + 'a,
    V: PartialEq + Debug + 'a,
{
    let has_diverged = |result: &Result<_, _>| matches!(result, Err(CheckError::Diverged(_)));
    if !has_diverged(&result) {
        return result;
    }
    let mut repeats = (0..TRIES).map(|_| search::earliest([Variation::Repeated], &pair));
    repeats.find(has_diverged).unwrap_or(result)
}
