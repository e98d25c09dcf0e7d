//! Statistics by hand, and M/M/c against its closed form.

use cotick::process::{self, Resource, SharedTally};
use cotick::statistics::{Estimate, Level, Tally};
use cotick::study::Study;
use rand::RngExt;
use rand_distr::{Exp, StandardNormal};

use crate::{Env, run};

#[test]
fn a_tally_matches_the_sorted_observations() {
    let mut random = cotick::Random::new(1, "tally");
    let mut draw = || (9.0 * random.sample::<f64, _>(StandardNormal)).sinh();
    let mut values = Vec::from_iter((0..1001).map(|_| draw()));
    let mut tally = Tally::from_iter(values[..400].iter().copied());
    tally.merge(&values[400..].iter().copied().collect());
    tally.merge(&Tally::new());
    values.sort_by(f64::total_cmp);

    let mean = values.iter().sum::<f64>() / 1001.0;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / 1000.0;
    assert!((tally.mean() / mean - 1.0).abs() < 1e-9);
    assert!((tally.standard_deviation() / variance.sqrt() - 1.0).abs() < 1e-9);
    assert_eq!(
        (tally.count(), tally.min(), tally.max()),
        (1001, values[0], values[1000])
    );
    for eighths in 0..=8 {
        let ratio = tally.quantile(eighths as f64 / 8.0) / values[125 * eighths];
        assert!((ratio - 1.0).abs() <= 0.005, "{eighths}: {ratio}");
    }
}

#[cfg(feature = "serde")]
#[test]
fn statistics_can_be_saved() {
    let saved = (
        Tally::new(),
        Tally::from_iter([-1.0, 0.0, 2.0, 9.0]),
        Level::new(1.0, 2.0),
    );
    let bytes = postcard::to_allocvec(&saved).unwrap();
    assert_eq!(postcard::from_bytes(&bytes), Ok(saved.clone()));
    assert_ne!(saved.1, Tally::from_iter([-1.0, 0.0, 3.0, 9.0]));
}

#[test]
fn what_is_not_known_is_nan() {
    let all = |tally: Tally| [tally.mean(), tally.min(), tally.max(), tally.quantile(0.5)];
    for values in [&[][..], &[1.0, f64::INFINITY], &[f64::NAN, 1.0]] {
        assert!(
            all(values.iter().copied().collect())
                .iter()
                .all(|value| value.is_nan())
        );
    }
    assert_eq!(all(Tally::from_iter([3.0])), [3.0; 4]);
    let extremes = Tally::from_iter([5e-324, 1e-300, 1e300, f64::MAX]);
    assert!((extremes.quantile(0.4) / 1e-300 - 1.0).abs() <= 0.005);
    assert!(extremes.quantile(1.5).is_nan());
    assert!(Estimate::new([], 0.95).mean.is_nan());
    assert!(Estimate::new([1.0, 2.0], 95.0).margin.is_nan());
    assert_eq!(Estimate::new([1.0], 0.95).to_string(), "1 ± inf");
}

#[test]
fn margins_match_the_table_of_students_t() {
    for (count, confidence, t) in [(2, 0.95, 12.706), (4, 0.9, 2.353), (30, 0.99, 2.756)] {
        // These have a standard error of 1 / sqrt(count - 1).
        let samples = (0..count).map(|index| [-1.0, 1.0][index % 2]);
        let margin = Estimate::new(samples, confidence).margin;
        assert!(
            (margin * (count as f64 - 1.0).sqrt() - t).abs() < 1e-3,
            "{margin}"
        );
    }
}

#[test]
fn a_level_ignores_what_lasted_no_time() {
    let mut level = Level::new(10.0, 2.0);
    level.set(12.0, 100.0);
    level.set(12.0, -1.0);
    level.set(14.0, 1.0);
    assert_eq!([level.mean(), level.min(), level.max()], [0.5, -1.0, 2.0]);
}

#[test]
fn usages_tallies_and_levels_start_afresh_after_a_warm_up() {
    run(async |env: Env| {
        let (desks, shelf, tank) = (env.resource(2), env.store(), env.container(8.0, 8.0));
        let (tally, level) = (env.tally(), env.level(7.0));
        tally.record(100.0);
        for hold in [14, 30, 30] {
            env.spawn(async move {
                let _turn = desks.acquire().await;
                env.sleep(hold).await;
            });
        }
        env.sleep(10).await;
        env.reset_statistics();
        env.sleep(5).await;
        desks.set_capacity(3);
        shelf.put(()).await;
        tank.get(6.0).await;
        tally.record(1.0);
        level.change_by(2.0);
        env.sleep(5).await;

        let usage = desks.usage();
        assert_eq!(
            [usage.utilization(), usage.queue.mean(), usage.queue.max()],
            [0.8, 0.4, 1.0]
        );
        assert_eq!((usage.served, usage.abandoned), (1, 0));
        assert_eq!(
            [shelf.usage().used.mean(), tank.usage().used.mean()],
            [0.5, 5.0]
        );
        assert_eq!([tally.get().mean(), level.get().mean()], [1.0, 8.0]);
    });
}

async fn customer(env: process::Env, servers: Resource, waits: SharedTally, service: f64) {
    let arrival = env.now();
    let _turn = servers.acquire().await;
    waits.record(env.now() - arrival);
    env.sleep(service).await;
}

async fn queue(env: process::Env, count: u32, rate: f64) -> [(&'static str, f64); 3] {
    let (servers, waits) = (env.resource(count), env.tally());
    env.spawn(async move {
        let draw = move |name, rate| env.stream(name).sample(Exp::new(rate).unwrap());
        loop {
            env.sleep(draw("arrivals", rate)).await;
            env.spawn(customer(env, servers, waits, draw("service", 1.0)));
        }
    });
    env.sleep(100.0).await;
    env.reset_statistics();
    env.sleep(2500.0 / rate).await;
    let usage = servers.usage();
    [
        ("wait", waits.get().mean()),
        ("queue", usage.queue.mean()),
        ("utilization", usage.utilization()),
    ]
}

#[test]
fn m_m_c_agrees_with_erlang() {
    let study = Study::new()
        .vary("servers", [1, 3])
        .vary("load", [0.5, 0.75]);
    let results = (study.replications(20).confidence(0.999))
        .run(|&(servers, load), seed| {
            process::run(seed, move |env| {
                queue(env, servers, load * f64::from(servers))
            })
        })
        .unwrap();
    for point @ &(servers, load) in results.points() {
        let rate = load * f64::from(servers);
        let blocked = (1..=servers).fold(1.0, |b, n| rate * b / (f64::from(n) + rate * b));
        let waiting = blocked / (1.0 - load * (1.0 - blocked));
        let queue = waiting * load / (1.0 - load);
        for (measure, expected) in [
            ("wait", queue / rate),
            ("queue", queue),
            ("utilization", load),
        ] {
            let estimate = results.estimate(point, measure).unwrap();
            assert!(
                estimate.contains(expected),
                "{point:?} {measure}: {estimate}, not {expected}"
            );
            assert!(
                estimate.margin < 0.25 * expected,
                "{point:?} {measure}: {estimate}"
            );
        }
    }
}
