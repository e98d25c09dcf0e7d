//! Groups, multicasts, colocation and wide rounds, against one process.

use cotick::mpi::topology::SimpleCommunicator;
use cotick::mpi::traits::{Communicator, CommunicatorCollectives};
use cotick::{Cluster, EntityId, ErrorKind, Group, Placement, Simulation};

use crate::crowd::{self, Call, Crowd, Echo, FAMILIES, PEOPLE, Person, Square, WIDE_ROUND};

fn cluster(settings: Crowd, world: &SimpleCommunicator) -> Cluster<Person, Square> {
    let build = |_| Person::default();
    let mut cluster = Cluster::with_colocated(settings, world, PEOPLE, FAMILIES, build).unwrap();
    let ids = cluster.ids();
    crowd::start(cluster.local_mut(), ids);
    cluster
}

pub fn multicasts_match_one_process(world: &SimpleCommunicator) {
    let rank = world.rank() as u64;
    for (seed, lookahead, threads) in [(1, 0, 1), (2, 2, 1), (3, 0, 3), (4, 3, 3)] {
        let settings = || crowd::settings(seed, lookahead, false);
        let mut whole = crowd::crowd(settings().threads(1));
        let part = settings().threads(threads);
        let mut cluster = cluster(part.placement(Placement::Random(seed + rank)), world);
        for until in [2, 7, 12, 17] {
            assert_eq!(cluster.step(), whole.step());
            assert_eq!(cluster.run_until(until), whole.run_until(until));
            let mut pending = vec![0; world.size() as usize];
            world.all_gather_into(&cluster.local().pending(), &mut pending[..]);
            assert_eq!(
                (cluster.events(), pending.iter().sum()),
                (whole.stats().events, whole.pending()),
                "seed {seed} at {until}"
            );
            // Handlers' keys are the same in one process, and each rank cancels its own share.
            for key in whole.drain_records().step_by(2).collect::<Vec<_>>() {
                let _ = (whole.cancel(key), cluster.local_mut().cancel(key));
            }
            crowd::regroup(&mut whole, until as u64);
            crowd::regroup(cluster.local_mut(), until as u64);
        }
        let hashes = whole.entities().map(|(_, person)| person.hash).collect();
        let gathered = cluster.gather(|person| person.hash).unwrap();
        assert_eq!(gathered, (rank == 0).then_some(hashes), "seed {seed}");
    }
}

pub fn refuses_bad_ranges_and_series(world: &SimpleCommunicator) {
    let refusal = |ranges: &[(u64, u64)]| {
        let ranges =
            (ranges.iter()).map(|&(first, last)| EntityId::new(first)..=EntityId::new(last));
        Cluster::with_colocated(Simulation::new(), world, 9, ranges, |_| Echo).unwrap_err()
    };
    let id = EntityId::new;
    assert_eq!(
        refusal(&[(0, 4), (4, 5)]).kind(),
        &ErrorKind::Overlap(id(4))
    );
    assert_eq!(refusal(&[(8, 9)]).kind(), &ErrorKind::UnknownEntity(id(9)));
    if world.size() > 1 {
        let period = 1 + world.rank().min(1);
        let mut cluster = cluster(crowd::settings(1, 2, false), world);
        (cluster
            .local_mut()
            .multicast_periodic(Group::ALL, Call::Shout(1), 0, period.into()))
        .unwrap();
        for error in [
            refusal(&[(0, period as u64)]).to_string(),
            cluster.step().unwrap_err().to_string(),
        ] {
            assert!(error.contains("the ranks disagree"), "{error}");
        }
    }
}

/// Neither rank's share of the round is wide enough by itself, and any third has none.
pub fn a_wide_round_is_summed_over_ranks(world: &SimpleCommunicator) {
    for lookahead in [0, 5] {
        let settings = Simulation::new().threads(1).lookahead(lookahead);
        let mut cluster = Cluster::new(settings, world, 6, |_| Echo).unwrap();
        for id in cluster.ids().filter(|id| id.index() % 5 == 0) {
            cluster.local_mut().send(id, Some(0), 0).unwrap();
        }
        let error = cluster.run().unwrap_err();
        assert_eq!(error.kind(), &ErrorKind::RoundLimit(WIDE_ROUND + 2));
        let refusal = cluster
            .ids()
            .map(|id| cluster.local_mut().send(id, None, 0))
            .next();
        assert_eq!(refusal.unwrap().unwrap_err().error.kind(), error.kind());
    }
}

/// A window's length follows the events of all ranks, and decides where a stop lands.
pub fn windows_count_the_events_of_all_ranks(world: &SimpleCommunicator) {
    struct Ticker;
    impl cotick::Entity for Ticker {
        type Event = ();

        fn handle(&mut self, (): (), cx: &mut cotick::Context<Self>) {
            cx.schedule((), cotick::after(1));
            if cx.now() == 130 {
                cx.stop();
            }
        }
    }
    let settings = || Simulation::new().threads(1).lookahead(1 << 40);
    let mut whole = settings();
    whole.extend((0..2100).map(|_| Ticker));
    whole.multicast(Group::ALL, (), 0).unwrap();
    let mut cluster = Cluster::new(settings(), world, 2100, |_| Ticker).unwrap();
    cluster.local_mut().multicast(Group::ALL, (), 0).unwrap();
    assert_eq!(cluster.run(), whole.run());
    // Windows double until the one of 64 times, which has over 2^17 events.
    assert_eq!((cluster.local().now(), whole.now()), (190, 190));
}
