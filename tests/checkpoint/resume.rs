//! A run that is loaded goes on as the saved one does.

use cotick::{
    CheckpointError, Context, Entity, EntityId, Error, ErrorKind, Executor, FloatTime, Nanos,
    Placement, Simulation, after,
};
use serde::{Deserialize, Serialize};

use crate::model::{
    Clock, END, House, Job, Post, Sim, bytes, ending, results, run_to, scattered, town, visit,
    work, workshop,
};

/// Pauses after every batch, or after every window, and each time goes on from a checkpoint too.
fn at_every_pause<T: Clock>(seed: u64, reach: u32, by_window: bool) {
    let start = |threads| {
        let mut sim = scattered(town::<T>(seed, 8, reach).threads(threads), seed);
        run_to(&mut sim, 1);
        visit(&sim);
        sim
    };
    let expected = ending(start(1));
    let mut sim = start(3);
    let mut pauses = 0;
    while sim.next_time().is_some_and(|time| time < T::at(END)) {
        // A failure is a pause like any other.
        let _ = match by_window {
            true => sim.run_while(T::at(END), || false),
            false => sim.step(),
        };
        pauses += 1;
        let saved = bytes(&mut sim);
        let mut loaded = Sim::<T>::load_from(&saved[..], 1 + pauses % 2).unwrap();
        assert_eq!((loaded.now(), loaded.pending()), (sim.now(), sim.pending()));
        assert!(bytes(&mut loaded) == saved, "pause {pauses}");
        assert_eq!(ending(scattered(loaded, seed)), expected, "pause {pauses}");
    }
    assert!(pauses > 8);
    assert_eq!(sim.stats().late, 1);
    assert_eq!(ending(sim), expected, "saving changed the run");
}

#[test]
fn after_any_batch() {
    at_every_pause::<u64>(1, 0, false);
    at_every_pause::<FloatTime>(2, 2, false);
}

#[test]
fn after_any_window() {
    at_every_pause::<u64>(3, 2, true);
    at_every_pause::<Nanos>(4, 2, true);
    at_every_pause::<FloatTime>(5, 1, true);
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_earlier_loads() {
    for (seed, reach) in [(1, 0), (2, 0), (3, 1), (4, 3)] {
        let start = |threads| town::<u64>(seed, 40, reach).threads(threads);
        let mut alone = start(1);
        let mut others = [
            start(4).placement(Placement::Even),
            scattered(start(3), seed),
        ];
        let mut reloaded = start(2);
        for time in 0..END {
            run_to(&mut alone, time);
            let expected = bytes(&mut alone);
            for sim in others.iter_mut().chain([&mut reloaded]) {
                run_to(sim, time);
                assert!(bytes(sim) == expected, "seed {seed}, time {time}");
            }
            reloaded = Sim::load_from(&expected[..], 2).unwrap();
        }
        assert!(others[0].stats().parallel_windows > 0);
    }
}

#[test]
fn a_model_of_many_blocks_goes_on_in_parallel() {
    let mut sim = town::<u64>(7, 20_000, 1)
        .threads(3)
        .placement(Placement::Even);
    run_to(&mut sim, 2);
    let saved = bytes(&mut sim);
    assert!(saved.len() > 4 << 16);
    let mut loaded = Sim::<u64>::load_from(&saved[..], 2).unwrap();
    let _ = (sim.step(), loaded.step());
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(loaded.stats().parallel_windows, u64::from(cores > 1));
    assert!(bytes(&mut loaded) == bytes(&mut sim));
}

#[test]
fn keys_work_in_the_saved_run_and_the_loaded_one() {
    let note = |text: &str| Post::Note(text.into());
    let mut sim = town::<u64>(1, 4, 0);
    let id = EntityId::new(2);
    let keys = ["a", "b"].map(|text| sim.send_keyed(id, note(text), 5).unwrap());
    let outside = ["c", "d"].map(|text| sim.queue().enqueue((id, note(text)), 5));
    sim.cancel(keys[0]).unwrap();
    let loaded = Sim::<u64>::load_from(&bytes(&mut sim)[..], 2).unwrap();
    for mut sim in [sim, loaded] {
        assert_ne!(sim.send_keyed(id, note("e"), 5).unwrap(), keys[0]);
        assert!(sim.cancel(keys[0]).is_none());
        assert!(matches!(sim.cancel(keys[1]), Some(Post::Note(text)) if text == "b"));
        assert!(
            matches!(sim.queue().cancel(outside[1]), Some((_, Post::Note(text))) if text == "d")
        );
        assert_eq!(sim.queue().len(), 1);
    }
}

#[test]
fn ids_are_not_given_out_again() {
    let mut sim = town::<u64>(1, 4, 0);
    sim.despawn(EntityId::new(3)).unwrap();
    let mut loaded = Sim::<u64>::load_from(&bytes(&mut sim)[..], 1).unwrap();
    assert_eq!(loaded.spawn(House::default()), EntityId::new(4));
}

#[test]
fn the_rounds_so_far_count_towards_the_limit() {
    let again =
        |(): (), cx: &mut cotick::ExecutorContext<'_, ()>| cx.schedule((), after(0).phase(3));
    let mut executor = Executor::new().round_limit(5);
    executor.schedule((), after(2).phase(3)).unwrap();
    executor.step(again).unwrap();
    executor.step(again).unwrap();
    let mut saved = Vec::new();
    executor.save_to(&mut saved).unwrap();
    let mut loaded = Executor::<()>::load_from(&saved[..], 1).unwrap();
    assert!(loaded.schedule((), after(0).phase(2)).is_err());
    assert_eq!(
        *loaded.run(again).unwrap_err().kind(),
        ErrorKind::RoundLimit(5)
    );
    assert_eq!(loaded.stats().events, 5);
}

#[test]
fn an_executor_after_any_batch() {
    let start = |threads| {
        workshop::<Nanos>(30)
            .threads(threads)
            .placement(Placement::Random(1))
    };
    let saved = |executor: &Executor<Job, Nanos>| {
        let mut saved = Vec::new();
        executor.save_to(&mut saved).unwrap();
        saved
    };
    let (expected, events, _) = results(start(1));
    let (mut alone, mut executor, mut done) = (start(1), start(4), Vec::new());
    while executor.pending() > 0 {
        alone.step_into(&mut Vec::new(), work).unwrap();
        executor.step_into(&mut done, work).unwrap();
        let saved = [&executor, &alone].map(saved);
        assert_eq!(saved[0], saved[1]);
        let loaded = Executor::<Job, Nanos>::load_from(&saved[0][..], 1 + done.len() % 2).unwrap();
        let rest = results(loaded.placement(Placement::Even));
        assert_eq!(rest, (expected[done.len()..].to_vec(), events, 0));
    }
    assert!(executor.stats().parallel_windows > 0);
}

#[derive(Serialize, Deserialize)]
struct Saver;

impl Entity for Saver {
    /// Not `Clone`.
    type Event = Job;

    fn handle(&mut self, _: Job, _: &mut Context<'_, Self>) {}

    fn handle_serial(_: Job, sim: &mut Simulation<Self>) -> Result<(), Error> {
        let mut output = Vec::new();
        let refusal = sim.save_to(&mut output);
        assert!(matches!(refusal, Err(CheckpointError::InSerialEvent)) && output.is_empty());
        sim.stop();
        Ok(())
    }
}

#[test]
fn a_serial_handler_cannot_save_but_can_stop_for_it() {
    let mut sim = Simulation::<Saver>::new();
    for time in [1, 1, 2] {
        sim.send(EntityId::SERIAL, Job(0), time).unwrap();
    }
    assert_eq!(sim.run(), Ok(cotick::Outcome::Stopped));
    let mut saved = Vec::new();
    sim.save_to(&mut saved).unwrap();
    let loaded = Simulation::<Saver>::load_from(&saved[..], 1).unwrap();
    assert_eq!((loaded.stats().events, loaded.pending()), (2, 1));
}

#[test]
fn a_random_stream_that_the_model_put_in_place_goes_on() {
    use cotick::Random;
    use rand_core::Rng;

    #[derive(Serialize, Deserialize)]
    struct Gambler(u64);
    impl Entity for Gambler {
        type Event = ();

        fn handle(&mut self, (): (), cx: &mut Context<'_, Self>) {
            if cx.now() == 0 {
                *cx.rng() = Random::new(7, "dice");
            }
            self.0 = cx.rng().next_u64();
        }
    }

    let (mut sim, mut saved) = (Simulation::new(), Vec::new());
    let id = sim.spawn(Gambler(0));
    sim.send_periodic(id, (), 0, 1).unwrap();
    *sim.rng() = Random::new(7, "cards");
    sim.step().unwrap();
    sim.save_to(&mut saved).unwrap();
    let loaded = Simulation::<Gambler>::load_from(&saved[..], 1).unwrap();
    let [expected, loaded] = [sim, loaded].map(|mut sim| {
        sim.step().unwrap();
        (sim[id].0, sim.rng().next_u64())
    });
    assert_eq!(loaded, expected);
}
