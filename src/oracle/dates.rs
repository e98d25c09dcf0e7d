//! When a random model's events are due.

use super::api::Date;
use super::clock::Clock;
use super::dice::Dice;
use super::model::{Feature, Model};

/// A random date, at least `least` ticks away. A few are bad, if the model has bad calls.
pub fn date<T: Clock>(dice: &mut Dice, model: Model, now: T, least: u64) -> Date<T> {
    let named = model.has(Feature::Phases) && dice.one_in(3);
    let phase = named.then(|| dice.pick(&[0, 1, 1, 2, 255]));
    let has_begun = now > model.start();
    let ticks = match dice.below(64) {
        0 if model.has(Feature::BadCalls) => match dice.below(3) {
            0 if has_begun => return Date::After(T::BAD_DELAY, phase),
            1 if model.is_reckless() => least.saturating_sub(1),
            _ if has_begun => return Date::At(model.start(), phase),
            _ => least,
        },
        1..8 if model.has(Feature::LongDelays) => {
            let bits = dice.below(30);
            least.saturating_add(1 + dice.below(1 << bits))
        }
        8..28 if model.has(Feature::Rounds) => least,
        28 | 29 if model.has(Feature::Infinity) => u64::MAX,
        _ => least.max(1).saturating_add(dice.below(3)),
    };
    match dice.below(8) {
        0 => Date::At(model.later(now, ticks), phase),
        // Two sums round otherwise than the one that the lookahead is checked with.
        1 => Date::At(
            model.later(model.later(now, ticks / 2), ticks - ticks / 2),
            phase,
        ),
        _ => Date::After(model.ticks::<T>(ticks), phase),
    }
}

/// The time that `date` leads to, unless its delay is bad.
pub fn time_of<T: Clock>(date: Date<T>, now: T) -> Option<T> {
    match date {
        Date::At(time, _) => Some(time),
        Date::After(delay, _) => now.try_add(delay).ok(),
    }
}

/// A time for an outside event, which may be late.
pub fn arrival_time<T: Clock>(dice: &mut Dice, model: Model, now: T) -> T {
    let from = if dice.one_in(4) { model.start() } else { now };
    model.later(from, dice.below(6))
}
