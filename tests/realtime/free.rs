//! Free-running time, and waking a pacer that sleeps.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use cotick::realtime::Clock;
use cotick::{FloatTime, Nanos};

use super::Job::*;
use super::*;

/// At 1 kHz, so that a time is a millisecond.
fn free(
    jobs: &[(u64, u8, Job)],
) -> (
    Pacer<impl Model<Time = u64, Input = Job> + use<>>,
    Probe<u64>,
) {
    let (model, probe) = model(jobs);
    let pacer = Pacer::free(model, Rate::hz(1000.0).unwrap());
    (pacer.clock(probe.clock.clone()), probe)
}

#[test]
fn it_sleeps_from_event_to_event() {
    let times = [0, 1, 999, 86_400_000_000_001].map(Nanos::from_nanos);
    let (model, probe) = model(&times.map(|time| (time, 0, Note(0))));
    let mut pacer = Pacer::free(model, Rate::REAL_TIME).clock(probe.clock.clone());
    for (count, time) in times.into_iter().enumerate() {
        next(&mut pacer);
        assert_eq!(probe.clock.now(), time.as_duration());
        assert_eq!(probe.notes().len(), count + 1);
    }
}

#[test]
fn float_times_run_in_the_tick_that_holds_them() {
    let times = [0.2505, 7.0001, f64::INFINITY].map(|time| FloatTime::new(time).unwrap());
    let (model, probe) = model(&times.map(|time| (time, 0, Note(0))));
    let mut pacer = Pacer::free(model, Rate::new(1e3, 1e-3).unwrap()).clock(probe.clock.clone());
    assert_eq!([0, 1].map(|_| next(&mut pacer).number), [250, 7000]);
    assert_eq!(frame(&mut pacer, ms(1_000_000)).0, []);
    assert_eq!(probe.notes().len(), 2);
}

#[test]
fn a_backlog_runs_in_bounded_stretches_without_slipping() {
    let mut jobs = Vec::from_iter((1..=600).map(|time| (time, 0, Note(0))));
    jobs.push((0, 0, Work(600)));
    let (mut pacer, probe) = free(&jobs);
    let ticks = [(); 4].map(|()| next(&mut pacer));
    assert_eq!(ticks.map(|tick| tick.number), [0, 251, 502, 600]);
    assert_eq!(ticks.map(|tick| tick.late), [0, 599, 348, 97].map(ms));
    assert_eq!((probe.notes().len(), pacer.report().slipped), (600, 0));
}

#[test]
fn inputs_take_effect_at_the_present_or_at_their_time() {
    let (mut pacer, probe) = free(&[(0, 0, Work(5000))]);
    let handle = pacer.handle();
    next(&mut pacer);
    handle.send(Note(1)).unwrap();
    next(&mut pacer);
    for (note, time) in [(2, 4000), (3, 5020), (4, 5030), (5, 9000)] {
        handle.send_at(Note(note), time).unwrap();
    }
    probe.clock.advance(ms(50));
    while next(&mut pacer).number < 9000 {}
    let expected = [(5000, 1), (5020, 2), (5020, 3), (5030, 4), (9000, 5)];
    assert_eq!(probe.notes(), expected);
    assert_eq!(pacer.report().late_inputs, 1);
}

#[test]
fn a_stop_ends_a_stretch_and_a_step_skips_to_the_next_event() {
    let (mut pacer, probe) = free(&[(700, 0, Note(1)), (710, 0, Stop), (711, 0, Note(2))]);
    pacer.handle().step();
    assert_eq!(frame(&mut pacer, ms(0)).0, [700]);
    pacer.handle().resume();
    assert_eq!(frame(&mut pacer, ms(100)).0, [710]);
    assert_eq!(probe.notes(), [(700, 1)]);
}

/// A clock that stands still, and tells of each deadline that the pacer is about to sleep for.
struct Stuck(Sender<Duration>);

impl Clock for Stuck {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn wait_for(&self, deadline: Duration) -> Duration {
        self.0.send(deadline).unwrap();
        Duration::MAX
    }
}

fn stuck() -> (Stuck, Receiver<Duration>) {
    let (sender, deadlines) = mpsc::channel();
    (Stuck(sender), deadlines)
}

#[test]
fn only_an_earlier_event_or_an_input_ends_the_sleep() {
    let (clock, deadlines) = stuck();
    let (pacer, probe) = free(&[(500, 0, Note(0))]);
    let mut pacer = pacer.clock(clock);
    let (queue, handle) = (pacer.model().queue().clone(), pacer.handle());
    let other = thread::spawn(move || {
        assert_eq!(deadlines.recv(), Ok(ms(500)));
        queue.enqueue(Note(0), 900);
        queue.enqueue(Note(0), 300);
        assert_eq!(deadlines.recv(), Ok(ms(300)));
        handle.send(Note(1)).unwrap();
        deadlines
    });
    assert_eq!(next(&mut pacer).inputs, 1);
    assert_eq!(other.join().unwrap().try_iter().count(), 0);
    assert_eq!(probe.notes(), [(0, 1)]);
}

#[test]
fn work_that_must_wait_for_the_next_tick_does_not_cause_spinning() {
    for free_running in [false, true] {
        let (clock, deadlines) = stuck();
        let build = if free_running {
            Pacer::free
        } else {
            Pacer::fixed
        };
        let mut pacer = build(model(&[(0, 0, Note(0))]).0, Rate::hz(1.0).unwrap()).clock(clock);
        frame(&mut pacer, ms(if free_running { 0 } else { 1000 }));
        pacer.model().queue().enqueue(Note(1), 0);
        let handle = pacer.handle();
        handle.send(Note(2)).unwrap();
        let other = thread::spawn(move || {
            deadlines.recv().unwrap();
            thread::sleep(ms(20));
            handle.stop();
            deadlines
        });
        assert_eq!(pacer.tick(), Ok(None));
        // The input's own wake is reported once.
        assert!(other.join().unwrap().try_iter().count() <= 1);
    }
}

#[test]
fn a_pacer_without_a_deadline_wakes_for_each_input_and_control() {
    let (model, probe) = model(&[]);
    let mut pacer = Pacer::free(model, Rate::REAL_TIME);
    let handle = pacer.handle();
    let (done, ticks) = mpsc::channel();
    let other = thread::spawn(move || {
        for note in 0..600 {
            if note % 3 > 0 {
                handle.pause();
            }
            handle.send(Note(note)).unwrap();
            match note % 3 {
                1 => handle.step(),
                2 => handle.resume(),
                _ => {}
            }
            ticks.recv().unwrap();
        }
        handle.stop();
    });
    while let Some(tick) = pacer.tick().unwrap() {
        (0..tick.inputs).for_each(|_| done.send(()).unwrap());
    }
    other.join().unwrap();
    assert!(probe.notes().into_iter().map(|(_, note)| note).eq(0..600));
}
