//! What the network and each fault do to nodes.

use std::collections::BTreeSet;
use std::ops::Range;

use cotick::harness::{Fault, Links, Node, NodeContext, Scenario};

use crate::probe::{Diary, Probe, SENDING, diaries, finished, probes};

fn all_but(lost: Range<u64>) -> Vec<u64> {
    SENDING.filter(|tick| !lost.contains(tick)).collect()
}

#[test]
fn a_healthy_link_delivers_once_in_order_with_every_delay() {
    for delay in [0..=0, 0..=2, 3..=9] {
        let network = finished(&probes(3).delay(delay.clone()), "seed 1");
        let mut delays = BTreeSet::new();
        for (id, diary) in network.disks().enumerate() {
            delays.extend(
                diary
                    .letters
                    .iter()
                    .map(|letter| letter.arrived - letter.sent),
            );
            for from in (0..3).filter(|&from| from != id) {
                assert_eq!(diary.sent_by(from), all_but(0..0));
            }
        }
        assert_eq!(delays, delay.collect());
    }
}

#[test]
fn ties_fall_both_ways_by_seed_and_by_tick() {
    let firsts = |script| {
        let network = finished(&probes(3).delay(1..=1), script);
        let letters = &network.disks().next().unwrap().letters;
        Vec::from_iter(letters.chunks(2).map(|tie| tie[0].from))
    };
    let ones = firsts("seed 1").iter().filter(|&&from| from == 1).count();
    assert!((30..70).contains(&ones), "{ones}");
    assert_eq!(firsts("seed 1"), firsts("seed 1"));
    assert_ne!(firsts("seed 1"), firsts("seed 2"));
}

#[test]
fn partitions_and_cuts_lose_just_what_is_sent_across_them() {
    for (fault, broken) in [
        ("partition 0", &[(0, 1), (0, 2), (1, 0), (2, 0)][..]),
        ("partition 0,1", &[(0, 2), (1, 2), (2, 0), (2, 1)]),
        ("cut 0>1", &[(0, 1)]),
        ("cut *>1", &[(0, 1), (2, 1)]),
        ("loss 2>* 100%", &[(2, 0), (2, 1)]),
        ("loss *>* 0%", &[]),
    ] {
        let diaries = diaries(&format!("seed 3; {fault} at 20..60"));
        for (from, to) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
            let lost = if broken.contains(&(from, to)) {
                20..60
            } else {
                0..0
            };
            assert_eq!(diaries[to].sent_by(from), all_but(lost), "{fault}");
        }
    }
}

#[test]
fn loss_and_duplication_keep_to_their_chance() {
    let arrivals = |fault| -> usize {
        let diaries = diaries(&format!("seed 4; {fault} at 0..100"));
        diaries.iter().map(|diary| diary.letters.len()).sum()
    };
    assert!((380..460).contains(&arrivals("loss *>* 30%")));
    assert!((740..820).contains(&arrivals("duplicate *>* 30%")));
    assert_eq!(arrivals("duplicate *>* 100%"), 1200);
}

#[test]
fn messages_of_one_tick_are_lost_independently() {
    let mut network = probes(2).network(0).unwrap();
    network.run_until(120).unwrap();
    network
        .inject(Fault::Loss(Links::ALL, 50), 120..130)
        .unwrap();
    network.run_until(125).unwrap();
    let burst = |_: &mut _, cx: &mut NodeContext<Probe>| (0..400).for_each(|_| cx.send(1, 125));
    network.call(0, burst).unwrap();
    network.finish().unwrap();
    let sent = network.disks().nth(1).unwrap().sent_by(0);
    let arrived = sent.into_iter().filter(|&tick| tick == 125).count();
    assert!((160..240).contains(&arrived), "{arrived}");
}

#[test]
fn a_delay_keeps_the_order_and_reordering_does_not_and_both_end_with_the_fault() {
    let delayed = &diaries("seed 5; delay 0>1 30 at 20..60")[1];
    assert_eq!(delayed.sent_by(0), all_but(0..0));
    for letter in delayed
        .from(0)
        .filter(|letter| (20..60).contains(&letter.sent))
    {
        let released = 60.min(letter.sent + 30);
        assert!((released + 1..=released + 10).contains(&letter.arrived));
    }

    let reordered = &diaries("seed 5; reorder 0>1 500 at 20..60")[1];
    let mut sent = reordered.sent_by(0);
    assert!(!sent.is_sorted() && reordered.sent_by(2).is_sorted());
    assert!(
        reordered
            .from(0)
            .all(|letter| letter.sent >= 60 || letter.arrived <= 70)
    );
    sent.sort();
    assert_eq!(sent, all_but(0..0));
}

#[test]
fn a_crash_keeps_only_the_disk() {
    let network = finished(
        &probes(2),
        "seed 6; crash 1 at 20..50; crash 1 at 40..60; crash 0 at 70..70",
    );
    let [restarted, crashed] = [0, 1].map(|id| network.disks().nth(id).unwrap());
    assert_eq!(
        (&restarted.starts, &crashed.starts),
        (&vec![0, 70], &vec![0, 60])
    );
    assert!(
        crashed
            .letters
            .iter()
            .all(|letter| !(20..60).contains(&letter.arrived))
    );
    assert!(crashed.letters[0].arrived < 20);
    // No timer from before a crash fires after it.
    assert_eq!(restarted.sent_by(1), all_but(20..60));
    assert_eq!(restarted.wakes.len(), 101);
    let since = crashed.letters.iter().filter(|letter| letter.arrived >= 60);
    assert_eq!(network.node(1).unwrap().received, since.count());
}

#[test]
fn a_pause_holds_everything_back_in_order() {
    let paused = &diaries("seed 7; pause 1 at 20..50; pause 1 at 40..60; pause 1 at 61..65")[1];
    let is_paused = |tick| (20..60).contains(&tick) || (61..65).contains(&tick);
    assert!(
        !paused
            .letters
            .iter()
            .any(|letter| is_paused(letter.arrived))
    );
    let wakes = paused.wakes.iter().map(|wake| wake.0);
    assert!(wakes.eq((0..=100).filter(|&tick| !is_paused(tick))));
    assert_eq!(
        [paused.sent_by(0), paused.sent_by(2)],
        [all_but(0..0), all_but(0..0)]
    );
}

#[test]
fn a_crash_in_a_pause_loses_what_was_held_and_the_restart_waits() {
    let diary = &diaries("seed 7; pause 1 at 20..60; crash 1 at 30..40")[1];
    assert_eq!(diary.starts, [0, 60]);
    let sent = diary.sent_by(0);
    assert!(!sent.contains(&25) && sent.ends_with(&Vec::from_iter(40..100)));
}

#[test]
fn a_fault_changes_no_other_random_choice() {
    let healthy = diaries("seed 8");
    let faulty =
        diaries("seed 8; crash 0 at 10..20; loss 0>* 50% at 25..40; duplicate 0>1 50% at 0..30");
    for (healthy, faulty) in healthy.iter().zip(&faulty) {
        assert!(faulty.wakes.iter().all(|wake| healthy.wakes.contains(wake)));
        let late = |diary: &Diary| {
            Vec::from_iter(
                diary
                    .letters
                    .iter()
                    .copied()
                    .filter(|letter| letter.sent >= 50),
            )
        };
        assert_eq!(late(healthy), late(faulty));
    }
    assert!(healthy[1].from(2).eq(faulty[1].from(2)));

    let lossy = |more| diaries(&format!("seed 8{more}; loss *>* 50% at 50..100"))[1].sent_by(0);
    assert!(lossy("").ends_with(&lossy("; cut 0>1 at 0..50")));
}

#[test]
fn the_users_own_faults_act_on_nodes_and_messages() {
    let scenario = probes(2)
        .node_fault("wipe", |_, cx| {
            assert!(cx.has_fault("wipe") && !cx.has_fault("garble"));
            cx.disk().wakes.clear();
        })
        .message_fault("garble", |sent, _| *sent += 1000);
    let network = finished(&scenario, "seed 9; wipe 0 at 90..95; garble 0 at 20..60");
    let [wiped, other] = [0, 1].map(|id| network.disks().nth(id).unwrap());
    assert_eq!((wiped.wakes[0].0, wiped.sent_by(1)), (90, all_but(0..0)));
    let garbled = SENDING.map(|tick| tick + if (20..60).contains(&tick) { 1000 } else { 0 });
    assert_eq!(other.sent_by(0), Vec::from_iter(garbled));
}

#[derive(Debug, Default)]
struct Alarms(Vec<(u64, char)>);

impl Node for Alarms {
    type Message = ();
    type Timer = char;
    type Disk = ();

    fn receive(&mut self, _: usize, (): (), _: &mut NodeContext<Self>) {}

    fn wake(&mut self, timer: char, cx: &mut NodeContext<Self>) {
        self.0.push((cx.now(), timer));
    }
}

#[test]
fn a_timer_fires_once_where_it_was_last_set() {
    let mut network = Scenario::new(1, |_| Alarms::default()).network(0).unwrap();
    let set = |_: &mut Alarms, cx: &mut NodeContext<Alarms>| {
        "abcd".chars().for_each(|timer| cx.set_timer(timer, 50));
        cx.set_timer('e', u64::MAX);
    };
    network.call(0, set).unwrap();
    network.run_until(10).unwrap();
    let change = |_: &mut Alarms, cx: &mut NodeContext<Alarms>| {
        cx.set_timer('a', 70);
        cx.set_timer('b', 5);
        cx.cancel_timer('c');
    };
    network.call(0, change).unwrap();
    network.run_until(u64::MAX).unwrap();
    assert_eq!(
        network.node(0).unwrap().0,
        [(15, 'b'), (50, 'd'), (80, 'a')]
    );
}

#[test]
fn a_workload_comes_at_its_rate_while_the_run_is_busy() {
    let scenario = Scenario::new(2, |_| Alarms::default()).busy_for(5000);
    let scenario = scenario.workload(10, |node, cx| node.0.push((cx.now(), 'w')));
    for (_, node) in finished(&scenario, "seed 1").nodes() {
        assert!((450..550).contains(&node.0.len()) && node.0.last().unwrap().0 < 5000);
    }
}

#[test]
fn a_fault_may_be_injected_on_the_way_and_may_never_heal() {
    let mut network = probes(2).network(0).unwrap();
    network.run_until(30).unwrap();
    network.inject(Fault::Crash(0), 30..u64::MAX).unwrap();
    network.inject(Fault::Pause(1), 30..400).unwrap();
    network.finish().unwrap();
    assert_eq!((network.now(), network.node(0).is_none()), (450, true));
    assert_eq!(Vec::from_iter(network.nodes().map(|(id, _)| id)), [1]);
}

#[test]
fn no_fault_affects_what_a_node_sends_to_itself() {
    let fault = Fault::Cut(Links::ALL);
    assert!(fault.affects(0, 1) && !fault.affects(1, 1));
}
