//! Lookaheads on float time: rounding, overflow and the infinities.

use cotick::{
    Context, Entity, EntityId, ErrorKind, EventKey, FloatTime, Outcome, Placement, Simulation,
    Timed, after, at,
};

use crate::probe::{A, B};

/// A record is a time and an id.
type Floats = Timed<FloatTime, (f64, u64)>;
type Cx<'a> = Context<'a, Node, Floats>;

struct Node;

impl Entity<Floats> for Node {
    type Event = fn(&mut Cx<'_>);

    fn handle(&mut self, act: Self::Event, cx: &mut Cx<'_>) {
        cx.emit((cx.now().get(), cx.id().index()));
        act(cx);
    }
}

const INFINITY: f64 = f64::INFINITY;

fn time(value: f64) -> FloatTime {
    FloatTime::new(value).unwrap()
}

fn on_any_threads(start: f64, lookahead: f64, test: impl Fn(Simulation<Node, Floats>)) {
    for threads in [1, 2] {
        let sim = Simulation::default()
            .threads(threads)
            .placement(Placement::Even);
        let mut sim = sim.start_at(time(start)).lookahead(lookahead);
        sim.extend([Node, Node]);
        test(sim);
    }
}

fn run(mut sim: Simulation<Node, Floats>) -> Vec<(f64, u64)> {
    assert_eq!(sim.run(), Ok(Outcome::Empty));
    assert_eq!(sim.stats().undelivered, 0);
    sim.drain_records().collect()
}

#[test]
fn a_send_arrives_at_infinity_from_a_window_whose_end_overflows() {
    on_any_threads(0.0, 1e308, |mut sim| {
        sim.send(A, |cx| cx.send(B, |_| {}, time(INFINITY)), time(1e308))
            .unwrap();
        sim.send(A, |cx| cx.send(B, |_| {}, after(1e308)), time(INFINITY))
            .unwrap();
        assert_eq!(
            run(sim),
            [(1e308, 0), (INFINITY, 0), (INFINITY, 1), (INFINITY, 1)]
        );
    });
}

#[test]
fn a_spawn_at_infinity_runs_before_a_later_phase() {
    on_any_threads(0.0, 1e308, |mut sim| {
        sim.send(B, |_| {}, time(1e308)).unwrap();
        sim.send(
            A,
            |cx| cx.spawn(Node, |_| {}, time(INFINITY)),
            time(INFINITY),
        )
        .unwrap();
        sim.send(B, |_| {}, at(time(INFINITY)).phase(1)).unwrap();
        assert_eq!(
            run(sim),
            [(1e308, 1), (INFINITY, 0), (INFINITY, 2), (INFINITY, 1)]
        );
    });
}

#[test]
fn a_run_can_start_at_minus_infinity() {
    for lookahead in [1.0, INFINITY] {
        on_any_threads(-INFINITY, lookahead, |mut sim| {
            sim.send(A, |cx| cx.send(B, |_| {}, time(INFINITY)), after(0.0))
                .unwrap();
            sim.send(B, |cx| cx.schedule(|_| {}, after(1.0)), time(-3.0))
                .unwrap();
            assert_eq!(
                run(sim),
                [(-INFINITY, 0), (-3.0, 1), (-2.0, 1), (INFINITY, 1)]
            );
        });
    }
}

struct Canceller;

impl Entity<Floats> for Canceller {
    type Event = Option<EventKey>;

    fn handle(&mut self, key: Self::Event, cx: &mut Context<Self, Floats>) {
        key.and_then(|key| cx.cancel(key));
    }
}

#[test]
fn a_lookahead_that_rounds_away_still_guards_periodic_events() {
    let mut sim = Simulation::<Canceller, Floats>::default().lookahead(1.0);
    sim.extend([Canceller, Canceller]);
    let key = sim.send_periodic(B, None, time(2e30), 1e30).unwrap();
    sim.send(A, Some(key), time(1e30)).unwrap();
    let error = sim.run_until(time(3e30)).unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::ForeignKey);
    assert_eq!(sim.pending(), 1);
}

#[test]
fn a_stop_acts_under_an_infinite_lookahead() {
    on_any_threads(0.0, INFINITY, |mut sim| {
        sim.send_periodic(A, |_| {}, after(0.0), 1.0).unwrap();
        sim.send(B, |cx| cx.stop(), time(100.0)).unwrap();
        assert_eq!(sim.run_until(time(10_000.0)), Ok(Outcome::Stopped));
        assert!(sim.now() < time(400.0), "{}", sim.now());
    });
}

#[test]
fn a_send_may_fall_short_of_the_lookahead_by_rounding() {
    fn bounce(cx: &mut Cx<'_>) {
        let other = EntityId::new(1 - cx.id().index());
        cx.send(other, bounce, time(cx.now().get() + 1.2e-6 + 5e-6));
    }
    on_any_threads(0.0, 1.2e-6 + 5e-6, |mut sim| {
        sim.send(A, bounce, after(0.0)).unwrap();
        sim.run_until(time(0.01)).unwrap();
        let (mut expected, mut now) = (Vec::new(), 0.0);
        while now < 0.01 {
            expected.push((now, expected.len() as u64 % 2));
            now = now + 1.2e-6 + 5e-6;
        }
        assert!(sim.drain_records().eq(expected));
    });
}

#[test]
fn a_send_that_is_short_by_more_than_rounding_is_refused() {
    on_any_threads(1000.0, 1.0, |mut sim| {
        sim.send(A, |cx| cx.send(B, |_| {}, after(1.0 - 1e-11)), after(0.0))
            .unwrap();
        assert!(matches!(
            sim.run().unwrap_err().kind(),
            ErrorKind::Lookahead { .. }
        ));
    });
}
