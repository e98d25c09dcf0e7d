//! The engine against the serial oracle, on the random models of `cotick stress`.
//!
//! `COTICK_SEEDS=1000..2000` runs those seeds in place of the usual ones.

mod broken;

use std::ops::Range;

use cotick::Placement;
use cotick::oracle::plain::Seen;
use cotick::oracle::{self, Checked, Feature, Model, Setup, Trouble};

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("COTICK_SEEDS") else {
        return usual;
    };
    let (start, end) = text.split_once("..").expect("COTICK_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

fn setups(seed: u64, trouble: Trouble) -> Vec<Setup> {
    let (even, random) = (Placement::Even, Placement::Random(seed));
    let (one, other) = if seed.is_multiple_of(2) {
        (even, random)
    } else {
        (random, even)
    };
    let measured = (2 + seed as usize % 7, Placement::Measured);
    [(1, one), (2, one), (3, other), (8, one), measured]
        .map(|(threads, placement)| Setup {
            threads,
            placement,
            trouble,
        })
        .into()
}

fn check_all(models: impl Iterator<Item = Model>, trouble: Trouble) -> Checked {
    check_under(models, |seed| setups(seed, trouble))
}

fn check_under(models: impl Iterator<Item = Model>, setups: impl Fn(u64) -> Vec<Setup>) -> Checked {
    let mut total = Checked::default();
    for model in models {
        let checked = oracle::check(model, &setups(model.seed)).unwrap_or_else(|found| {
            let least = oracle::shrink(found, |model, setup| oracle::check(model, &[setup]).err());
            let features = least.model.features();
            panic!(
                "{:?}\n{features:?}\n{:?}\n{}",
                least.model, least.setup, least.difference
            )
        });
        total.add(&checked);
    }
    assert!(total.events > 0 && total.parallel_windows > 0);
    total
}

const WIDE: [Seen; 3] = [Seen::WideBatch, Seen::MostlyCancelled, Seen::MostlyDead];

fn assert_reached(checked: &Checked, wanted: impl IntoIterator<Item = Seen>) {
    let missing = wanted
        .into_iter()
        .filter(|&seen| !checked.coverage.has(seen));
    assert_eq!(missing.collect::<Vec<_>>(), [], "no model reached these");
}

fn narrow(seeds: Range<u64>) -> impl Iterator<Item = Model> {
    seeds.map(Model::random).filter(|model| model.width < 50)
}

#[test]
fn simulations_match_the_oracle_and_reach_every_feature() {
    let models = narrow(seeds(0..300)).map(|model| model.with(Feature::Executor, false));
    let checked = check_all(models, Trouble::None);
    let rest = Seen::ALL
        .iter()
        .copied()
        .filter(|seen| !WIDE.contains(seen) && *seen != Seen::ShorterWindow);
    assert_reached(&checked, rest);
    assert!(checked.rebalances > 0 && checked.undone > 0);
}

#[test]
fn wide_simulations_match_the_oracle_through_sweeps_and_compactions() {
    let models = seeds(0..4).map(|seed| {
        let model = Model {
            width: 2500,
            fuel: 5,
            stages: 2,
            ..Model::random(seed)
        };
        model
            .with(Feature::Executor, false)
            .with(Feature::Portable, false)
            .with(Feature::Periodic, false)
            .with(Feature::Groups, false)
            .with(Feature::Shuffle, false)
            .with(Feature::HugeLookahead, false)
            .with(Feature::EndOfTime, false)
            .with(Feature::Timeouts, seed % 4 < 2)
            .with(Feature::Turnover, seed % 4 >= 2)
    });
    assert_reached(&check_all(models, Trouble::None), WIDE);
}

#[test]
#[ignore = "millions of events; run it in a release build"]
fn windows_shrink_as_the_oracles_do() {
    use Feature::*;
    let models = [(12, false), (38, true)].map(|(seed, float)| {
        let bare = Model {
            seed,
            width: 600,
            fuel: 100,
            stages: 5,
            features: 0,
        };
        let features = [Flood, Lookahead, HugeLookahead, Pauses, Stop];
        (features.iter()).fold(bare.with(FloatTime, float), |model, &feature| {
            model.with(feature, true)
        })
    });
    assert_reached(
        &check_under(models.into_iter(), |seed| {
            setups(seed, Trouble::None)[..2].into()
        }),
        [Seen::ShorterWindow],
    );
}

/// With no number of threads, a run starts on one worker, which may hand back the rest of a batch.
#[test]
fn default_settings_match_the_oracle() {
    let models = seeds(0..24).map(|seed| {
        let model = Model {
            width: 150,
            fuel: 4,
            stages: 1,
            ..Model::random(seed)
        };
        model.with(Feature::Executor, false)
    });
    check_under(models, |_| {
        let (placement, trouble) = (Placement::Measured, Trouble::Stalls);
        vec![
            Setup {
                threads: 0,
                placement,
                trouble,
            },
            Setup {
                threads: 2,
                ..Setup::default()
            },
        ]
    });
}

#[test]
fn executors_match_the_oracle() {
    let wide = seeds(0..2).map(|seed| Model {
        width: 4000,
        fuel: 3,
        ..Model::random(seed)
    });
    let models = narrow(seeds(0..40)).chain(wide);
    let checked = check_all(
        models.map(|model| model.with(Feature::Executor, true)),
        Trouble::None,
    );
    use Seen::*;
    assert_reached(
        &checked,
        [WideBatch, LaterRound, LaterPhase, Outside, Late, Withdrawn],
    );
    assert_reached(&checked, [Stopped, Stepped, Paused, Reached, Empty]);
    assert_reached(
        &checked,
        [Past, BadTime, RoundLimit, Panic, SeveralFailures],
    );
}

#[test]
fn stalls_nested_rayon_and_a_busy_pool_change_nothing() {
    for &trouble in &Trouble::ALL[1..] {
        check_all(narrow(seeds(200..208)), trouble);
    }
}
