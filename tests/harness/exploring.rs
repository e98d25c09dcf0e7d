//! Drawing faults, finding a failure, shrinking it, and telling of it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cotick::harness::{
    Cause, Fault, FaultKind, Network, Node, NodeContext, Scenario, ScenarioError, Script,
};

use crate::probe::{failure, probes};

/// Counts its starts, and does nothing else.
#[derive(Debug)]
pub struct Idle;

impl Node for Idle {
    type Message = ();
    type Timer = ();
    type Disk = u32;

    fn receive(&mut self, _: usize, (): (), _: &mut NodeContext<Self>) {}
}

pub fn idle(nodes: usize) -> Scenario<Idle> {
    Scenario::new(nodes, |cx| {
        *cx.disk() += 1;
        if *cx.disk() > 1 {
            cx.mark("restarts");
        }
        Idle
    })
}

fn not_all_restarted(network: &Network<Idle>) -> bool {
    network.disks().any(|&starts| starts < 2)
}

#[test]
fn seeds_draw_every_kind_within_the_limits_and_scripts_read_back() {
    let scenario = idle(5)
        .busy_for(300)
        .most_faults(7)
        .spare([2])
        .node_fault("own", |_, _| {});
    let (mut kinds, mut sides, mut most) = (BTreeSet::new(), BTreeSet::new(), 0);
    for seed in 0..150 {
        let script = scenario.script(seed).unwrap();
        assert_eq!(script.to_string().parse(), Ok(script.clone()));
        most = most.max(script.faults.len());
        for (fault, ticks) in script.faults {
            assert!(ticks.start < ticks.end && ticks.end <= 300);
            assert!(!matches!(
                fault,
                Fault::Crash(2) | Fault::Pause(2) | Fault::Custom(_, 2)
            ));
            if let Fault::Partition(side) = &fault {
                sides.insert(side.len());
            }
            kinds.extend(fault.to_string().split(' ').next().map(String::from));
        }
    }
    assert_eq!((kinds.len(), most), (9, 7));
    assert_eq!(sides, [1, 2].into());
}

#[test]
fn only_the_chosen_and_possible_kinds_are_drawn() {
    let drawn = |scenario: Scenario<Idle>| {
        Vec::from_iter((0..20).flat_map(|seed| scenario.script(seed).unwrap().faults))
    };
    let pauses = drawn(idle(1).faults([FaultKind::Pause, FaultKind::Cut]));
    assert!(!pauses.is_empty() && pauses.iter().all(|(fault, _)| *fault == Fault::Pause(0)));
    for none in [
        idle(3).faults([]),
        idle(3).most_faults(0),
        idle(3).busy_for(0),
        idle(1).spare([0]),
    ] {
        assert_eq!(drawn(none), []);
    }
}

#[test]
fn the_links_of_spared_nodes_still_fail() {
    let scenario = idle(2).faults([FaultKind::Cut]).spare([0, 1]);
    let mut faults = (0..20).flat_map(|seed| scenario.script(seed).unwrap().faults);
    assert!(matches!(faults.next(), Some((Fault::Cut(_), _))));
}

#[test]
fn some_faults_strike_just_after_a_mark() {
    let scenario = idle(1)
        .faults([FaultKind::Crash])
        .busy_for(1 << 30)
        .workload(1 << 27, |_, cx| {
            cx.mark("half way");
            cx.set_timer((), 5);
        });
    let is_struck = |seed| {
        let script = scenario.script(seed).unwrap();
        let mut network = scenario.network(seed).unwrap();
        script.faults.first().is_some_and(|(_, ticks)| {
            network.run_until(ticks.start).unwrap();
            let timeline = network.timeline().to_string();
            let mut marks = timeline.lines().filter_map(|line| line.split_once(" * "));
            let last = marks
                .next_back()
                .map(|(tick, _)| tick.trim().parse::<u64>().unwrap());
            last.is_some_and(|last| ticks.start - last <= 40)
        })
    };
    assert!((0..100).any(is_struck));
}

#[test]
fn fifty_faults_shrink_to_those_that_matter_alike_on_any_threads() {
    let scenario = || {
        idle(3)
            .most_faults(100)
            .invariant("one never restarts", not_all_restarted)
    };
    let is_crowded = |&seed: &u64| {
        let script = scenario().script(seed).unwrap();
        script.faults.len() >= 50 && scenario().replay(&script.to_string()).is_err()
    };
    let seed = (0..).find(is_crowded).unwrap();
    let [found, on_three] =
        [1, 3].map(|threads| failure(scenario().threads(threads).explore(seed..u64::MAX)));
    assert_eq!((&found, found.seed), (&on_three, seed));

    let crashes = BTreeSet::from_iter(
        found
            .script
            .faults
            .iter()
            .map(|(fault, ticks)| (fault.to_string(), ticks.end - ticks.start)),
    );
    assert_eq!(
        crashes,
        (0..3).map(|node| (format!("crash {node}"), 0)).collect()
    );
    assert_eq!((found.script.faults.len(), found.time), (3, Some(1)));

    let replayed = failure(scenario().replay(&found.script.to_string()));
    assert_eq!(
        (replayed.cause, replayed.timeline),
        (found.cause, found.timeline)
    );
}

#[test]
fn the_least_failing_seed_is_reported() {
    let scenario = || {
        idle(3)
            .most_faults(6)
            .invariant("one never restarts", not_all_restarted)
    };
    let fails = |&seed: &u64| {
        scenario()
            .replay(&scenario().script(seed).unwrap().to_string())
            .is_err()
    };
    let least = (0..).find(fails).unwrap();
    assert_eq!(
        failure(scenario().threads(4).explore(0..u64::MAX)).seed,
        least
    );
    assert_eq!(scenario().explore(0..least).unwrap().seeds, least);
}

#[test]
fn shrinking_does_not_slip_to_another_failure() {
    let scenario = idle(2)
        .invariant("is not early", |network| {
            network.now() > 20 || network.disks().all(|&starts| starts < 2)
        })
        .invariant("one never restarts", not_all_restarted);
    let is_late = |&seed: &u64| {
        let result = scenario.replay(&scenario.script(seed).unwrap().to_string());
        result.is_err() && failure(result).cause == Cause::Invariant("one never restarts")
    };
    let seed = (0..).find(is_late).unwrap();
    let found = failure(scenario.explore(seed..seed + 1));
    assert_eq!(
        (found.cause, found.script.faults.len()),
        (Cause::Invariant("one never restarts"), 2)
    );
}

#[test]
fn shrinking_does_not_slip_to_another_message() {
    let scenario = Scenario::new(1, |cx: &mut NodeContext<Idle>| {
        *cx.disk() += 1;
        match (*cx.disk(), cx.now()) {
            (1, _) => {}
            (_, ..=20) => cx.fail("early"),
            (_, now) => cx.fail(format!("late, at {now}")),
        }
        Idle
    });
    let is_late = |&seed: &u64| {
        let result = scenario.replay(&scenario.script(seed).unwrap().to_string());
        result.is_err() && failure(result).time > Some(100)
    };
    let seed = (0..).find(is_late).unwrap();
    let found = failure(scenario.explore(seed..seed + 1));
    assert_eq!(found.message.unwrap(), "in node 0: late, at 21");
}

#[test]
fn invariants_are_first_checked_once_all_nodes_have_started() {
    let all_up = |network: &Network<Idle>| network.nodes().count() == 3;
    (idle(3).invariant("all are up", all_up).replay("seed 0")).unwrap();
    let found = failure(idle(3).invariant("never", |_| false).replay("seed 0"));
    assert_eq!(found.time, Some(0));

    let unmoved = |network: &Network<Idle>| network.disks().all(|&starts| starts < 2);
    let scenario = idle(3).invariant("none restarts", unmoved);
    let found = failure(scenario.replay("seed 0; crash 0 at 4..5"));
    assert_eq!(found.time, Some(5));
}

#[test]
fn end_conditions_wait_until_the_faults_have_healed() {
    let all_up = |network: &Network<Idle>| network.nodes().count() == 3;
    idle(3)
        .settle_for(1)
        .end_condition("all are up", all_up)
        .explore(0..300)
        .unwrap();

    let found = failure(
        idle(2)
            .end_condition("one never restarts", not_all_restarted)
            .explore(0..300),
    );
    let expected = (Cause::EndCondition("one never restarts"), Some(4000), 2);
    assert_eq!(
        (found.cause, found.time, found.script.faults.len()),
        expected
    );
}

#[test]
fn seeds_run_on_the_threads_that_were_asked_for() {
    let threads = rayon::current_num_threads() + 1;
    let has_all = move |_: &Network<Idle>| rayon::current_num_threads() == threads;
    let scenario = idle(1).end_condition("one seed has all threads", has_all);
    scenario.threads(threads).explore(0..1).unwrap();
}

#[test]
fn each_run_has_its_own_history() {
    let mut last = 0;
    let goes_on =
        move |network: &Network<Idle>| std::mem::replace(&mut last, network.now()) <= network.now();
    idle(2)
        .invariant("time goes on", goes_on)
        .threads(1)
        .explore(0..50)
        .unwrap();
}

#[test]
fn situations_are_counted_and_those_never_reached_are_named() {
    let [coverage, on_three] = [1, 3].map(|threads| {
        idle(3)
            .must_reach(["restarts"])
            .threads(threads)
            .explore(0..100)
            .unwrap()
    });
    let restarting = (0..100).filter(|&seed| {
        let script = idle(3).script(seed).unwrap().to_string();
        let never = idle(3).invariant("never", |network| network.disks().all(|&starts| starts < 2));
        never.replay(&script).is_err()
    });
    assert_eq!(coverage.situations["restarts"], restarting.count() as u64);
    assert_eq!(coverage, on_three);

    let result = idle(3).must_reach(["restarts", "flies"]).explore(0..100);
    let Err(ScenarioError::Unreached(coverage)) = result else {
        panic!("{result:?}")
    };
    assert_eq!(Vec::from_iter(coverage.unreached()), ["flies"]);
}

#[test]
fn a_failure_that_does_not_replay_is_called_nondeterminism() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let sometimes = idle(1).end_condition("is lucky", |_| RUNS.fetch_add(1, Relaxed) % 4 == 3);
    // This one always fails, but not in the same way.
    let drifting = idle(1).workload(100, |_, cx| cx.set_timer((), RUNS.fetch_add(1, Relaxed)));
    // And this one has as many events each time, at other ticks.
    let shifting = Scenario::new(1, |cx| {
        cx.set_timer((), RUNS.fetch_add(1, Relaxed) % 1000);
        Idle
    });
    let failing = [drifting, shifting.faults([])].map(|run| run.end_condition("never", |_| false));
    for scenario in [sometimes].into_iter().chain(failing) {
        let result = scenario.threads(1).explore(0..10);
        assert!(
            matches!(result, Err(ScenarioError::Nondeterministic(_))),
            "{result:?}"
        );
    }
}

#[test]
fn a_failure_reads_as_a_timeline() {
    let scenario = Scenario::new(2, |cx: &mut NodeContext<Idle>| {
        *cx.disk() += 1;
        if cx.id() == 0 {
            cx.mark("greets");
            cx.send(1, ());
        }
        Idle
    });
    let scenario = scenario
        .delay(3..=3)
        .invariant("is up", |network| network.now() < 9);
    let script = "seed 2; crash 0 at 4..5; cut 0>1 at 2..9";
    let expected = r#"seed 2 fails: the invariant "is up" does not hold
       0   node 0 starts
       0 * node 0: greets
       0   node 1 starts
       2 ! cut 0>1 begins
       3   node 1 gets from 0: ()
       4 ! crash 0 begins
       5 ! crash 0 ends
       5   node 0 starts
       5 * node 0: greets
       5   cut 0>1 loses from 0 to 1: ()
       9 ! cut 0>1 ends
       9 ! the run fails
node 0: Idle, with disk 2
node 1: Idle, with disk 1
to run it again: .replay("seed 2; crash 0 at 4..5; cut 0>1 at 2..9")"#;
    assert_eq!(
        format!("{:?}", scenario.replay(script).unwrap_err()),
        expected
    );
}

#[test]
fn a_failure_gives_its_message_and_cuts_a_long_node_short_unless_asked() {
    let scenario = probes(2).node_fault("fail", |_, cx| cx.fail("planted"));
    let found = failure(scenario.replay("seed 0; fail 0 at 90..91"));
    let (short, long) = (format!("{found}"), format!("{found:#}"));
    assert!(short.starts_with("seed 0 fails: a handler failed: in node 0: planted\n"));
    let node = &found.nodes[1];
    assert!(short.contains(&format!("\nnode 1: {} ...\n", &node[..300])));
    assert!(long.contains(&format!("\nnode 1: {node}\n")));
}

#[test]
fn a_timeline_counts_the_lines_that_it_leaves_out() {
    let scenario = probes(2).end_condition("never", |_| false);
    let timeline = failure(scenario.replay("seed 0; cut 0>1 at 0..1")).timeline;
    // Of all lines, it shows the fault's two and the last twenty.
    let left_out = format!("{timeline:#}").lines().count() - 22;
    let note = format!("(earlier lines left out: {left_out})");
    assert!(timeline.to_string().contains(&note), "{timeline}");
}

#[test]
fn a_long_timeline_keeps_its_faults_and_its_end() {
    let scenario = probes(16).end_condition("never", |_| false);
    let timeline = failure(scenario.replay("seed 0; cut 0>1 at 0..1")).timeline;
    for (text, lines) in [
        (format!("{timeline}"), 23),
        (format!("{timeline:#}"), 10_003),
    ] {
        assert!(text.starts_with("       0 ! cut 0>1 begins\n       1 ! cut 0>1 ends\n"));
        assert_eq!(text.lines().count(), lines);
    }
}

#[test]
fn a_script_may_be_saved_as_people_save_files() {
    let saved = "\u{FEFF}seed 1\r\n\r\n  crash 0   at 1..2;\r\n".parse::<Script>();
    assert_eq!(saved.unwrap().to_string(), "seed 1; crash 0 at 1..2");
}
