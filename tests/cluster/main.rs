//! A cluster against one process. Start it with `mpirun`; alone, it is a cluster of one rank.
//!
//! Every rank runs every check, in the same order, which libtest's threads would not do.

#[path = "../checkpoint/crowd.rs"]
mod crowd;
mod endings;
mod groups;
mod mail;
mod model;

use cotick::mpi::topology::SimpleCommunicator;
use cotick::mpi::traits::Communicator;
use cotick::{
    Cluster, Context, Entity, EntityId, ErrorKind, Outcome, Placement, Simulation, after, mpi,
};
use model::{Event, Node, Rules, Sim};
use serde::{Deserialize, Serialize};

fn main() {
    if let Some(name) =
        std::env::args().find_map(|arg| Some(arg.strip_prefix("--ending=")?.to_owned()))
    {
        return endings::run(&name);
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let world = universe.world();
    let checks: &[fn(&SimpleCommunicator)] = &[
        matches_one_process,
        refuses_what_needs_one_process,
        refuses_ranks_that_disagree,
        reports_events_that_cannot_travel,
        groups::multicasts_match_one_process,
        groups::refuses_bad_ranges_and_series,
        groups::a_wide_round_is_summed_over_ranks,
        groups::windows_count_the_events_of_all_ranks,
        mail::events_arrive_as_they_were_sent,
        endings::a_rank_that_leaves_is_an_error_on_the_others,
        endings::dropping_waits_for_no_one,
    ];
    checks.iter().for_each(|check| check(&world));
    let rank = world.rank();
    endings::a_cluster_may_outlive_mpi(universe);
    if rank == 0 {
        println!("cluster: {} passed, 0 failed", checks.len() + 1);
    }
}

/// Every stop and failure must come at the same point, with the same error, and leave the same state.
fn matches_one_process(world: &SimpleCommunicator) {
    let rank = world.rank() as usize;
    let (mut stops, mut failures) = (0, 0);
    for seed in 0..18 {
        let rules = Rules {
            entities: [1, 2, 60][seed as usize % 3],
            lookahead: [0, 1, 4][seed as usize / 3 % 3],
        };
        let settings = || Sim::with_world(rules).lookahead(rules.lookahead).seed(seed);
        let mut whole = settings().threads(1);
        whole.extend((0..rules.entities).map(|_| Node::default()));
        let threads = if seed < 9 { 1 } else { 3 - rank % 2 };
        let part = settings()
            .threads(threads)
            .placement(Placement::Random(seed + rank as u64));
        let mut cluster = Cluster::new(part, world, rules.entities, |_| Node::default()).unwrap();

        for until in [15, 30] {
            let start = |sim: &mut Sim, id| {
                (0..2).for_each(|n| sim.send(id, Event::Token(n), after(n)).unwrap())
            };
            (0..rules.entities).for_each(|id| start(&mut whole, EntityId::new(id)));
            cluster.ids().for_each(|id| start(cluster.local_mut(), id));
            assert_eq!(cluster.step(), whole.step());
            loop {
                let outcome = whole.run_until(until);
                assert_eq!(cluster.run_until(until), outcome, "seed {seed}");
                assert_eq!(
                    (cluster.local().now(), cluster.events()),
                    (whole.now(), whole.stats().events)
                );
                match outcome {
                    Ok(Outcome::Reached) => break,
                    Ok(_) => stops += 1,
                    Err(_) => failures += 1,
                }
            }
        }
        let state = |node: &Node| (node.hash, node.timer);
        let states = whole.entities().map(|(_, node)| state(node)).collect();
        assert_eq!(
            cluster.gather(state).unwrap(),
            (rank == 0).then_some(states),
            "seed {seed}"
        );
        let records = whole.drain_records().collect();
        assert_eq!(
            cluster.gather_records().unwrap(),
            (rank == 0).then_some(records),
            "seed {seed}"
        );
    }
    assert!(
        stops > 5 && failures > 5,
        "{stops} stops, {failures} failures"
    );
}

#[derive(Serialize, Deserialize)]
enum Order {
    Spawn,
    Serial,
    Forward(Option<Box<Order>>),
    #[serde(skip)]
    Unwritable,
    #[serde(skip_deserializing)]
    Unreadable,
}

struct Clerk;

impl Entity for Clerk {
    type Event = Order;

    fn handle(&mut self, order: Order, cx: &mut Context<Self>) {
        match order {
            Order::Spawn => cx.spawn(Clerk, Order::Forward(None), after(1)),
            Order::Serial => cx.send(EntityId::SERIAL, Order::Forward(None), after(1)),
            Order::Forward(Some(order)) => cx.send(EntityId::new(0), *order, after(100)),
            _ => {}
        }
    }
}

/// A clerk for each rank, the last of whom has this order.
fn clerks(world: &SimpleCommunicator, order: Order) -> (Cluster<Clerk>, EntityId) {
    let last = EntityId::new(world.size() as u64 - 1);
    let mut cluster = Cluster::new(
        Simulation::new().threads(1),
        world,
        world.size() as u64,
        |_| Clerk,
    )
    .unwrap();
    match cluster.local_mut().send(last, order, 3) {
        Ok(()) => assert!(cluster.ids().eq([last])),
        Err(refused) => assert_eq!(refused.error.kind(), &ErrorKind::OneProcessOnly),
    }
    (cluster, last)
}

fn refuses_what_needs_one_process(world: &SimpleCommunicator) {
    for order in [Order::Spawn, Order::Serial] {
        let (mut cluster, last) = clerks(world, order);
        let error = cluster.run().unwrap_err();
        assert_eq!(
            (error.kind(), error.time(), error.entity()),
            (&ErrorKind::OneProcessOnly, 3, Some(last))
        );
        assert_eq!(cluster.run(), Ok(Outcome::Empty));
    }
    let (mut cluster, _) = clerks(world, Order::Forward(None));
    assert!(cluster.local_mut().run().is_err());
    // Keys are values, so a simulation in one process can make one for the first rank's entity.
    let mut whole = Simulation::new();
    let first = whole.spawn(Clerk);
    let key = whole.send_keyed(first, Order::Spawn, 9).unwrap();
    let moved = cluster.local_mut().reschedule(key, 20);
    let expected = if world.rank() == 0 {
        Ok(None)
    } else {
        Err(ErrorKind::OneProcessOnly)
    };
    assert_eq!(moved.map_err(|error| error.kind().clone()), expected);
    if world.rank() == 0 {
        cluster.local().queue();
    }
    assert_eq!(
        cluster.run().unwrap_err().kind(),
        &ErrorKind::OneProcessOnly
    );
}

fn refuses_ranks_that_disagree(world: &SimpleCommunicator) {
    let build = |id: EntityId| {
        if id.index() == 0 {
            std::panic::resume_unwind(Box::new("no"))
        } else {
            Clerk
        }
    };
    let error = Cluster::new(Simulation::new(), world, 9, build).unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::Panic("no".into()));
    if world.size() > 1 {
        let (mut cluster, _) = clerks(world, Order::Forward(None));
        let error = cluster
            .run_until(10 + world.rank().min(1) as u64)
            .unwrap_err();
        assert!(error.to_string().contains("the ranks disagree"), "{error}");
        assert_eq!(cluster.events(), 0);
    }
}

fn reports_events_that_cannot_travel(world: &SimpleCommunicator) {
    for order in [Order::Unwritable, Order::Unreadable] {
        let (mut cluster, _) = clerks(world, Order::Forward(Some(Box::new(order))));
        match cluster.run_until(4) {
            Ok(_) => assert_eq!(world.size(), 1),
            Err(error) => assert!(
                error
                    .to_string()
                    .contains("could not be sent between ranks"),
                "{error}"
            ),
        }
    }
}
