//! What counts as overload, and how a frame loop responds under it.

use cotick::Nanos;
use cotick::realtime::{Behind, Clock};

use super::Job::*;
use super::*;

/// The longest of twenty frames, where each tick takes 1 ms and drawing takes 4.
fn longest_frame(free: bool, behind: Option<Behind>, speed: f64, budget: Option<u64>) -> Duration {
    let (model, probe) = model(&Vec::from_iter((0..8000).map(|time| (time, 0, Work(1)))));
    let build = if free { Pacer::free } else { Pacer::fixed };
    let mut pacer = build(model, Rate::hz(60.0).unwrap()).clock(probe.clock.clone());
    if let Some(behind) = behind {
        pacer = pacer.when_behind(behind);
    }
    if let Some(budget) = budget {
        pacer = pacer.budget(ms(budget));
    }
    pacer.handle().set_speed(speed).unwrap();
    let (mut took, mut longest) = (ms(0), ms(0));
    for _ in 0..20 {
        let before = probe.clock.now();
        frame(&mut pacer, took + ms(4));
        took = probe.clock.now() - before;
        longest = longest.max(took);
    }
    longest
}

#[test]
fn a_frame_keeps_to_its_budget_at_any_speed() {
    for speed in [100.0, 1e6] {
        assert_eq!(longest_frame(false, None, speed, Some(8)), ms(8));
        assert!((ms(8)..=ms(16)).contains(&longest_frame(true, None, speed, Some(8))));
    }
}

#[test]
fn a_frame_without_a_budget_keeps_to_its_time_for_catching_up() {
    for speed in [100.0, 1e6] {
        assert_eq!(longest_frame(false, None, speed, None), ms(250));
        let brief = Some(Behind::CatchUp(ms(30)));
        assert_eq!(longest_frame(false, brief, speed, None), ms(30));
        assert_eq!(longest_frame(false, Some(Behind::Slip), speed, None), ms(1));
        assert_eq!(longest_frame(true, None, speed, None), ms(256));
    }
}

/// Each sleep ends this much late, as a real one does.
struct Oversleeping(ManualClock, Duration);

impl Clock for Oversleeping {
    fn now(&self) -> Duration {
        self.0.advance(Duration::from_micros(3));
        self.0.now()
    }

    fn wait_for(&self, deadline: Duration) -> Duration {
        self.0.wait_for(deadline + self.1)
    }
}

/// An event every `gap` microseconds, up to a stop after one second.
fn timers(gap: usize, first: Job) -> (impl Model<Time = Nanos, Input = Job>, Probe<Nanos>) {
    let job = |micros: u64, job| (Nanos::from_nanos(micros * 1000), 0, job);
    let notes = (1..1_000_000)
        .step_by(gap)
        .map(|micros| job(micros, Note(0)));
    let ends = [job(0, first), job(1_000_000, Stop)];
    model(&Vec::from_iter(notes.chain(ends)))
}

#[test]
fn a_sleep_that_ends_late_is_not_overload() {
    for (gap, late) in [(5000, 60), (70, 60), (70, 15_000)] {
        for free in [false, true] {
            let (model, probe) = timers(gap, Note(0));
            let pacer = match free {
                true => Pacer::free(model, Rate::REAL_TIME),
                false => Pacer::fixed(model, Rate::every(ms(1)).unwrap()),
            };
            let clock = Oversleeping(probe.clock, Duration::from_micros(late));
            let mut pacer = pacer.when_behind(Behind::Slip).clock(clock);
            while pacer.tick().unwrap().is_some() {}
            assert_eq!(pacer.report().slipped, 0, "{gap} {late} {free}");
        }
    }
}

#[test]
fn a_sleep_may_end_20_ms_late_and_no_more() {
    for (late, slips) in [(20, false), (21, true)] {
        let (model, probe) = timers(5000, Note(0));
        let pacer = Pacer::fixed(model, Rate::every(ms(1)).unwrap());
        let clock = Oversleeping(probe.clock, ms(late));
        let mut pacer = pacer.when_behind(Behind::Slip).clock(clock);
        (0..50).for_each(|_| _ = next(&mut pacer));
        assert_eq!(pacer.report().slipped > 0, slips, "{late}");
    }
}

#[test]
fn a_free_running_pacer_slips_by_a_slow_tick_or_a_suspend_but_not_by_a_frame() {
    let slipping = |first| {
        let (model, probe) = timers(1000, first);
        let pacer = Pacer::free(model, Rate::REAL_TIME).when_behind(Behind::Slip);
        (pacer.clock(probe.clock.clone()), probe)
    };
    let (mut pacer, probe) = slipping(Work(40));
    while pacer.tick().unwrap().is_some() {}
    assert_eq!(probe.clock.now(), ms(1040) - Duration::from_micros(1));

    let (pacer, probe) = slipping(Note(0));
    let mut pacer = pacer.clock(Oversleeping(probe.clock.clone(), ms(60_000)));
    (0..4).for_each(|_| _ = next(&mut pacer));
    assert!(probe.notes().len() <= 5);

    let (mut pacer, probe) = slipping(Note(0));
    (0..50).for_each(|_| _ = frame(&mut pacer, ms(16)));
    assert_eq!((pacer.report().slipped, probe.notes().len()), (0, 801));
}
