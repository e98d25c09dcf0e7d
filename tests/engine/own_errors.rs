//! Handlers that fail with errors of their own.

use std::error::Error as _;
use std::num::ParseIntError;

use cotick::{Context, Entity, EntityId, Error, ErrorKind, Executor, Simulation, Timed};

type Numbers = Timed<i32, u8>;

struct Parser;

impl Entity<Numbers> for Parser {
    type Event = &'static str;

    fn handle(&mut self, text: &'static str, cx: &mut Context<Self, Numbers>) {
        match text.parse() {
            Ok(number) => cx.emit(number),
            Err(error) => cx.fail(error),
        }
    }

    fn handle_serial(
        text: &'static str,
        sim: &mut Simulation<Self, Numbers>,
    ) -> Result<(), Error<i32>> {
        let number = text
            .parse::<u8>()
            .map_err(|error| Error::handler(sim.now(), error))?;
        sim.emit(number);
        Ok(())
    }
}

#[test]
fn a_handlers_error_is_the_source_and_the_run_can_go_on() {
    let expected = "x".parse::<u8>().unwrap_err();
    for to in [EntityId::new(0), EntityId::SERIAL] {
        let mut sim = Simulation::default();
        sim.spawn(Parser);
        sim.send(to, "x", 3).unwrap();
        sim.send(to, "7", 4).unwrap();
        let error = sim.run().unwrap_err();
        assert_eq!((error.time(), error.entity()), (3, Some(to)));
        assert_eq!(error.to_string(), format!("at time 3, in {to}: {expected}"));
        assert_eq!(error.source().unwrap().downcast_ref(), Some(&expected));
        let failure = sim.drain_failures().next().unwrap();
        assert!(failure.source().unwrap().is::<ParseIntError>());
        assert_eq!(failure.error, error);
        sim.run().unwrap();
        assert!(sim.drain_records().eq([7]));
    }
}

#[test]
fn an_executors_handler_fails_with_a_message() {
    let mut executor = Executor::new();
    executor.queue().enqueue((), 5);
    let error = executor.run(|(), cx| cx.fail("out of stock")).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Handler(_)));
    assert_eq!(error, Error::handler(5, "out of stock"));
    assert_ne!(error, Error::handler(5, "out of time"));
}

#[cfg(feature = "serde")]
#[test]
fn serialising_keeps_the_message() {
    let error = Error::handler(5_u64, "x".parse::<u8>().unwrap_err());
    let saved = postcard::to_allocvec(&(&error, Numbers::default())).unwrap();
    let (loaded, _): (Error, Numbers) = postcard::from_bytes(&saved).unwrap();
    assert_eq!(loaded, error);
}
