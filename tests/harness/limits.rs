//! Runs that go wrong in themselves, and settings that cannot be used.

use std::sync::{Arc, RwLock};
use std::time::Duration;

use cotick::harness::{Cause, Fault, Node, NodeContext, Scenario, ScenarioError};

use crate::exploring::{Idle, idle};
use crate::probe::failure;

/// Answers each message with two.
#[derive(Debug)]
struct Echo;

impl Node for Echo {
    type Message = ();
    type Timer = ();
    type Disk = bool;

    fn receive(&mut self, from: usize, (): (), cx: &mut NodeContext<Self>) {
        cx.send(from, ());
        cx.send(from, ());
    }
}

#[test]
fn a_livelock_is_a_failure_and_is_shrunk() {
    for delay in [0..=0, 1..=2] {
        let scenario = Scenario::new(2, |cx: &mut NodeContext<Echo>| {
            if std::mem::replace(cx.disk(), true) {
                cx.send(0, ());
            }
            Echo
        });
        let found = failure(scenario.delay(delay).event_limit(300).explore(0..100));
        assert_eq!(found.cause, Cause::EventLimit(300));
        assert!(matches!(found.script.faults[..], [(Fault::Crash(_), _)]));
    }
}

#[test]
fn a_run_may_have_as_many_events_as_the_limit() {
    // Each node's start is an event.
    let run = |limit| idle(3).event_limit(limit).replay("seed 0");
    run(3).unwrap();
    assert_eq!(failure(run(2)).cause, Cause::EventLimit(2));
}

#[test]
fn a_handler_that_never_returns_is_a_failure_with_its_script() {
    let door = Arc::new(RwLock::new(()));
    let _closed = door.write().unwrap();
    let scenario = |door: Option<Arc<RwLock<()>>>| {
        idle(2).node_fault("hang", move |_, cx| match &door {
            Some(door) => drop(door.read()),
            None => cx.fail("would hang"),
        })
    };
    let hangs = |&seed: &u64| {
        let script = scenario(None).script(seed).unwrap();
        scenario(None).replay(&script.to_string()).is_err()
    };
    let seed = (0..).find(hangs).unwrap();
    let script = scenario(None).script(seed).unwrap();

    // Starting at that seed, no sound run can be mistaken for a slow one.
    let limit = Duration::from_millis(300);
    let hanging = scenario(Some(door.clone())).time_limit(limit);
    let replayed = failure(hanging.replay(&script.to_string()));
    assert_eq!(
        (replayed.cause, &replayed.script),
        (Cause::TimeLimit(limit), &script)
    );
    let found = failure(hanging.threads(3).explore(seed..u64::MAX));
    assert_eq!((found.cause, found.seed), (Cause::TimeLimit(limit), seed));
    assert!(script.faults.starts_with(&found.script.faults));
}

#[test]
fn panics_and_errors_fail_with_their_message() {
    type Handler = fn(&mut Idle, &mut NodeContext<Idle>);
    let cases: [(Handler, _, _); 3] = [
        (|_, _| panic!("planted"), Cause::Panic, "planted"),
        (|_, cx| cx.fail("planted"), Cause::Handler, "planted"),
        (
            |_, cx| cx.send(7, ()),
            Cause::Handler,
            "it sent to node 7, which does not exist",
        ),
    ];
    for (handler, cause, message) in cases {
        let found = failure(idle(1).workload(100, handler).explore(0..5));
        let message = Some(format!("in node 0: {message}"));
        assert_eq!(
            (found.cause, found.message, found.script.faults),
            (cause, message, vec![])
        );
    }
    let found = failure(
        idle(1)
            .invariant("asserts", |_| panic!("planted"))
            .explore(0..5),
    );
    assert_eq!(
        (found.cause, found.message),
        (Cause::Invariant("asserts"), Some("planted".into()))
    );
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, ScenarioError>, reason: &str) {
    match result {
        Err(ScenarioError::Setup(text)) => assert!(text.contains(reason), "{text}"),
        other => panic!("{other:?}"),
    }
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_settings_are_refused_with_their_reason() {
    let named = |name| {
        idle(2)
            .node_fault("own", |_, _| {})
            .node_fault(name, |_, _| {})
    };
    for (scenario, reason) in [
        (idle(0), "nodes, not 0"),
        (idle(usize::MAX), "from 1 to 1000000 nodes"),
        (idle(2).delay(5..=4), "is empty"),
        (idle(2).busy_for(u64::MAX), "must add up"),
        (idle(2).busy_for(0).settle_for(0), "must add up"),
        (idle(2).workload(0, |_, _| {}), "mean gap"),
        (idle(2).most_faults(usize::MAX), "at most"),
        (idle(2).time_limit(Duration::ZERO), "more than zero"),
        (idle(2).spare([2]), "node 2 cannot be spared"),
        (named("own"), "one word"),
        (named("crash"), "one word"),
        (named("a b"), "one word"),
        (named(""), "one word"),
    ] {
        assert_refused(scenario.explore(0..1), reason);
        assert_refused(scenario.network(0), reason);
    }
    assert_refused(idle(2).explore(3..3), "no seed");
}

#[test]
fn extreme_settings_overflow_nothing() {
    let scenario = Scenario::new(2, |cx: &mut NodeContext<Idle>| {
        cx.disk();
        cx.send(0, ());
        Idle
    });
    let scenario = scenario
        .delay(0..=u64::MAX)
        .busy_for((1 << 48) - 3)
        .settle_for(1);
    let scenario = scenario
        .workload(u64::MAX, |_, _| {})
        .event_limit(u64::MAX)
        .time_limit(Duration::MAX);
    scenario.explore(u64::MAX - 50..u64::MAX).unwrap();
    let most = u64::MAX;
    let script = format!(
        "seed {most}; reorder *>* {most} at 0..{most}; duplicate *>* 100% at 0..{most}; crash 0 at {most}..{most}"
    );
    scenario.replay(&script).unwrap();
}

#[test]
fn bad_scripts_and_faults_are_refused_with_their_reason() {
    for (script, reason) in [
        ("", "expected a seed"),
        ("crash 0 at 1..2", "expected a seed"),
        ("seed 1; crash 0", "found \"crash 0\""),
        ("seed 1; loss 0>1 30 at 1..2", "such as `loss *>2 30% at"),
        ("seed 1; cut 0->1 at 1..2", "such as `cut 0>2 at"),
        ("seed 1; partition 0 1 at 1..2", "such as `partition 0,2 at"),
        ("seed 1; partition at 1..2", "expected a fault"),
        ("seed 1; partition 0, 2 at 1..2", "`partition 0,2 at 1..2`"),
        ("seed 1; crash 2 at 1..2", "node that does not exist"),
        ("seed 1; cut *>2 at 1..2", "node that does not exist"),
        ("seed 1; partition 0,2 at 1..2", "node that does not exist"),
        ("seed 1; crash 0 at 2..1", "ends before it begins"),
        ("seed 1; loss 0>1 101% at 1..2", "over 100%"),
        ("seed 1; crush 0 at 1..2", "neither built in"),
    ] {
        assert_refused(idle(2).replay(script), reason);
    }
    let mut network = idle(2).network(0).unwrap();
    network.run_until(10).unwrap();
    assert_refused(network.inject(Fault::Crash(0), 9..20), "in the past");
    assert_refused(
        network.inject(Fault::Partition([].into()), 10..20),
        "no node",
    );
    assert_refused(network.call(2, |_, _| {}), "does not exist");
}
