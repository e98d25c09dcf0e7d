//! Deadlines, policies, budgets and controls of the fixed-step loop.

use cotick::realtime::{Behind, Clock, RateError};
use cotick::{ErrorKind, FloatTime, Nanos, TimeError};
use proptest::prelude::*;

use super::Job::*;
use super::*;

#[test]
fn a_period_of_no_whole_nanoseconds_does_not_drift() {
    for speed in [1.0, 3.0, 0.7] {
        let (model, probe) = model(&[]);
        let mut pacer = Pacer::fixed(model, Rate::hz(60.0).unwrap()).clock(probe.clock.clone());
        pacer.handle().set_speed(speed).unwrap();
        for number in 0..6000 {
            assert_eq!(next(&mut pacer).number, number);
            probe.clock.advance(ms(number % 5));
        }
        let last = probe.clock.now() - ms(4);
        let due = Duration::from_secs(100).div_f64(speed);
        assert!(last.abs_diff(due).as_nanos() <= 2, "{last:?} at {speed}");
        assert_eq!(pacer.model().now(), 6000);
    }
}

#[test]
fn a_tick_covers_its_step_in_every_type_of_time() {
    fn check<T: Time>(rate: Rate<T>, last_in_second: T, first_in_third: T) {
        let (model, probe) = model(&[(last_in_second, 9, Note(1)), (first_in_third, 0, Note(2))]);
        let mut pacer = Pacer::fixed(model, rate);
        for notes in [0, 1, 2] {
            assert_eq!(frame(&mut pacer, ms(20)), (vec![notes], 0.0));
            assert_eq!(probe.notes().len() as u64, notes);
        }
    }
    let (nanos, float) = (Nanos::from_nanos, |time| FloatTime::new(time).unwrap());
    check(Rate::hz(50.0).unwrap(), 1, 2);
    check(Rate::<i16>::new(50.0, 10).unwrap(), 19, 20);
    check(
        Rate::every(ms(20)).unwrap(),
        nanos(39_999_999),
        nanos(40_000_000),
    );
    check(
        Rate::new(50.0, 0.02).unwrap(),
        float(0.039_999),
        float(0.04),
    );
}

#[test]
fn after_a_slow_tick_the_policy_applies() {
    let cases = [
        (Behind::CatchUp(ms(1000)), [45, 35, 25, 15, 5, 0], 0),
        (Behind::CatchUp(ms(20)), [45, 15, 5, 0, 0, 0], 2),
        (Behind::Slip, [45, 0, 0, 0, 0, 0], 4),
    ];
    for (policy, late, slipped) in cases {
        let (pacer, probe) = fixed(&[(0, 0, Work(55))]);
        let mut pacer = pacer.when_behind(policy);
        assert_eq!(next(&mut pacer).took, ms(55));
        assert_eq!(late.map(|_| next(&mut pacer).late), late.map(ms));
        let report = pacer.report();
        assert_eq!((report.ticks, report.overruns), (7, 1));
        assert_eq!((report.slipped, report.max_late), (slipped, ms(45)));
        assert_eq!(probe.clock.now(), ms(70 + 10 * slipped));
    }
}

#[test]
fn overruns_and_catching_up_go_by_the_period_at_the_present_speed() {
    let (pacer, _) = fixed(&[(0, 0, Work(4)), (1, 0, Work(6)), (5, 0, Work(58))]);
    let mut pacer = pacer.when_behind(Behind::CatchUp(ms(20)));
    pacer.handle().set_speed(2.0).unwrap();
    (0..20).for_each(|_| _ = next(&mut pacer));
    // A period takes 5 ms. After the slowest tick, ten are owed besides the next, and four are made up.
    assert_eq!((pacer.report().overruns, pacer.report().slipped), (2, 6));
}

#[test]
fn a_tick_pauses_once_it_has_used_exactly_its_budget() {
    let (pacer, _) = fixed(&[(0, 0, Work(4)), (0, 1, Work(4))]);
    let tick = next(&mut pacer.budget(ms(4)));
    assert_eq!((tick.complete, tick.took), (false, ms(4)));
}

#[test]
fn slipping_ignores_lateness_within_a_period() {
    let jobs = Vec::from_iter((0..50).step_by(2).map(|time| (time, 0, Work(13))));
    let (pacer, probe) = fixed(&jobs);
    let mut pacer = pacer.when_behind(Behind::Slip);
    (0..51).for_each(|_| _ = next(&mut pacer));
    assert_eq!((probe.clock.now(), pacer.report().slipped), (ms(510), 0));
}

#[test]
fn the_default_does_not_spiral() {
    let jobs = Vec::from_iter((0..1000).map(|time| (time, 0, Work(30))));
    let (mut pacer, probe) = fixed(&jobs);
    let (mut elapsed, mut ticks) = (ms(10), Vec::new());
    for _ in 0..7 {
        let before = probe.clock.now();
        ticks.push(frame(&mut pacer, elapsed).0.len());
        elapsed = probe.clock.now() - before;
    }
    assert_eq!(ticks, [1, 3, 9, 26, 26, 26, 26]);
    assert_eq!(frame(&mut pacer, Duration::MAX).0.len(), 26);
}

#[test]
fn a_budget_pauses_a_tick_and_admits_nothing_meanwhile() {
    let (pacer, probe) = fixed(&[(0, 0, Work(3)), (0, 1, Work(3)), (0, 2, Note(1))]);
    let mut pacer = pacer.budget(ms(5));
    let paused = next(&mut pacer);
    assert_eq!((paused.number, paused.complete), (0, false));
    pacer.handle().send(Note(2)).unwrap();
    let rest = next(&mut pacer);
    assert_eq!((rest.number, rest.complete), (0, true));
    assert_eq!((rest.took, rest.inputs), (ms(6), 0));
    assert_eq!(next(&mut pacer).inputs, 1);
    assert_eq!(probe.notes(), [(0, 1), (1, 2)]);
    assert_eq!(pacer.report().over_budget, 1);
}

#[test]
fn a_budget_ends_a_frame_and_shutdown_finishes_the_tick() {
    let (pacer, probe) = fixed(&[(1, 0, Work(9)), (1, 1, Work(9)), (1, 2, Note(1))]);
    let mut pacer = pacer.budget(ms(5));
    assert_eq!(frame(&mut pacer, ms(40)), (vec![0], 1.0));
    pacer.handle().send(Note(2)).unwrap();
    assert_eq!(pacer.shutdown().unwrap(), [Note(2)]);
    assert_eq!((probe.notes(), pacer.model().now()), (vec![(1, 1)], 2));
}

#[test]
fn pause_step_resume_and_speed_in_frames() {
    let (mut pacer, _) = fixed(&[]);
    let handle = pacer.handle();
    assert_eq!(frame(&mut pacer, ms(14)), (vec![0], 0.4));
    handle.pause();
    assert_eq!(frame(&mut pacer, ms(900)), (vec![], 0.4));
    handle.step();
    handle.step();
    handle.pause();
    assert_eq!(frame(&mut pacer, ms(900)), (vec![1, 2], 0.0));
    assert!(handle.is_paused());
    handle.step();
    handle.resume();
    assert_eq!(frame(&mut pacer, ms(5)), (vec![], 0.5));
    handle.set_speed(4.0).unwrap();
    assert_eq!(frame(&mut pacer, ms(5)), (vec![3, 4], 0.5));
    handle.stop();
    assert_eq!(frame(&mut pacer, ms(50)).0, []);
    assert_eq!(pacer.report().slipped, 0);
}

#[test]
fn a_pause_leaves_nothing_to_catch_up() {
    let (mut pacer, probe) = fixed(&[]);
    let handle = pacer.handle();
    next(&mut pacer);
    handle.step();
    probe.clock.advance(ms(100));
    assert_eq!(next(&mut pacer).number, 1);
    probe.clock.advance(ms(100));
    handle.resume();
    assert_eq!(next(&mut pacer).late, ms(0));
    assert_eq!(probe.clock.now(), ms(220));
}

#[test]
fn a_handlers_stop_lets_its_tick_finish() {
    let (mut pacer, probe) = fixed(&[(0, 0, Stop), (0, 1, Note(1)), (1, 0, Note(2))]);
    assert!(next(&mut pacer).complete);
    assert_eq!((pacer.tick(), probe.notes()), (Ok(None), vec![(0, 1)]));
    assert!(pacer.handle().is_stopped());
}

#[test]
fn a_failed_tick_goes_on_with_the_next_call() {
    let (mut pacer, probe) = fixed(&[(0, 0, Panic), (0, 1, Note(1))]);
    let error = pacer.tick().unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::Panic("on purpose".into()));
    pacer.handle().send(Note(2)).unwrap();
    assert_eq!([0, 1].map(|_| next(&mut pacer).number), [0, 1]);
    assert_eq!(probe.notes(), [(0, 1), (1, 2)]);
}

#[test]
fn the_end_of_time_is_an_error_that_loses_no_input() {
    let (model, probe) = model::<u8>(&[]);
    let mut pacer = Pacer::fixed(model, Rate::new(1.0, 100).unwrap()).clock(probe.clock);
    (0..2).for_each(|_| _ = next(&mut pacer));
    pacer.handle().send(Note(1)).unwrap();
    let error = pacer.tick().unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::Time(TimeError::Overflow));
    assert_eq!(pacer.shutdown().unwrap(), [Note(1)]);
}

#[test]
fn bad_rates_and_speeds_are_refused() {
    let handle = fixed(&[]).0.handle();
    for bad in [0.0, -0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(Rate::hz(bad), Err(RateError::Hz(_))));
        assert!(matches!(handle.set_speed(bad), Err(RateError::Speed(_))));
        assert_eq!(
            Rate::<FloatTime>::new(1.0, bad).unwrap_err(),
            RateError::Step
        );
    }
    for period in [Duration::ZERO, Duration::MAX] {
        assert_eq!(Rate::every(period).unwrap_err(), RateError::Step);
    }
    assert_eq!(Rate::<i32>::new(1.0, -1).unwrap_err(), RateError::Step);
}

proptest! {
    #[test]
    fn frames_agree_with_an_integer_accumulator(
        hz in 1..500_u64,
        frames in prop::collection::vec(0..50_000_u64, 1..30),
    ) {
        let mut pacer = Pacer::fixed(model(&[]).0, Rate::hz(hz as f64).unwrap());
        let mut owed = 0;
        for micros in frames {
            let (ticks, fraction) = frame(&mut pacer, Duration::from_micros(micros));
            owed += micros * hz;
            prop_assert_eq!(ticks.len() as u64, owed / 1_000_000);
            owed %= 1_000_000;
            prop_assert_eq!(fraction, owed as f64 / 1e6);
        }
    }
}
