//! Three bugs that a plain test would miss, the checks that find them, and their cures.
//!
//! ```text
//! cargo run --example ordering_bugs
//! ```

mod common;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use cotick::harness::{self, CheckError};
use cotick::{Context, Entity, EntityId, Simulation, World, after, at};

const BRANCHES: u64 = 8;
const UNTIL: u64 = 60;

#[derive(Clone, Debug)]
struct Bank {
    /// The first bug: branches number their receipts from this shared counter. Which branch gets
    /// which number depends on which thread gets here first. It is the third as well: if speculation
    /// undid a receipt, its number would stay used.
    last_receipt: Option<Arc<AtomicU64>>,
}

/// The checks compare worlds. Most can derive this, but an atomic has no `==`.
impl PartialEq for Bank {
    fn eq(&self, other: &Self) -> bool {
        let last = |bank: &Self| bank.last_receipt.as_ref().map(|last| last.load(Relaxed));
        last(self) == last(other)
    }
}

impl World for Bank {
    type Time = u64;
    type Record = ();
}

#[derive(Clone)]
struct Branch {
    balance: u64,
    receipts: Vec<u64>,
}

#[derive(Clone)]
enum Event {
    Deposit(u64),
    Interest,
    Receipt,
}

impl Entity<Bank> for Branch {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Bank>) {
        match event {
            Event::Deposit(amount) => self.balance += amount,
            Event::Interest => self.balance += self.balance / 10,
            Event::Receipt => {
                // This stands for real work, of which the first branch has most.
                let is_first = cx.id() == EntityId::new(0);
                thread::sleep(Duration::from_millis(if is_first { 50 } else { 0 }));
                self.receipts.push(match &cx.world().last_receipt {
                    Some(shared) => shared.fetch_add(1, Relaxed),
                    None => self.receipts.len() as u64 * BRANCHES + cx.id().index(),
                });
            }
        }
    }
}

fn bank(shared_receipts: bool, interest_phase: u8) -> Simulation<Branch, Bank> {
    let last_receipt = shared_receipts.then(Arc::default);
    let mut bank = Simulation::with_world(Bank { last_receipt });
    for index in 0..BRANCHES {
        let branch = bank.spawn(Branch {
            balance: 1000,
            receipts: Vec::new(),
        });
        // The second bug: at one branch a deposit comes to fall on an interest day, and the balance
        // then depends on which of the two was scheduled first.
        let period = if index == 5 { 7 } else { 10 };
        let interest = at(10).phase(interest_phase);
        bank.send_periodic(branch, Event::Interest, interest, 10)
            .expect("time 10 is yet to come");
        bank.send_periodic(branch, Event::Deposit(50), after(2), period)
            .expect("so is time 2");
        bank.send(branch, Event::Receipt, 45).expect("and time 45");
    }
    bank
}

fn check_threads(shared_receipts: bool) -> Result<(), CheckError> {
    harness::check_threads(
        || bank(shared_receipts, 0),
        UNTIL,
        |branch| branch.receipts.clone(),
    )
}

fn check_ties(interest_phase: u8) -> Result<(), CheckError> {
    harness::check_ties(|| bank(false, interest_phase), 40, |branch| branch.balance)
}

fn check_effects(shared_receipts: bool) -> Result<(), CheckError> {
    harness::check_effects(
        || bank(shared_receipts, 0),
        UNTIL,
        |branch| branch.receipts.clone(),
    )
}

fn main() -> ExitCode {
    let show = |model: &str, result: Result<(), CheckError>| match result {
        Ok(()) => writeln!(io::stdout(), "{model}: passes"),
        Err(error) => writeln!(io::stdout(), "{model}: {error}"),
    };
    common::run("ordering_bugs", |arguments| {
        arguments.finish()?;
        show("receipts from a shared counter", check_threads(true))?;
        show("receipts numbered by each branch", check_threads(false))?;
        show("interest in the deposits' phase", check_ties(0))?;
        show("interest in a later phase", check_ties(1))?;
        show("speculating on the shared counter", check_effects(true))?;
        Ok(show(
            "speculating on each branch's numbers",
            check_effects(false),
        )?)
    })
}

#[test]
fn each_bug_is_found_and_each_cure_passes() {
    let place = |result| match result {
        Err(CheckError::Diverged(found)) => {
            (found.batch().unwrap().time, found.entity().unwrap().index())
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(place(check_threads(true)), (45, 0));
    assert_eq!(place(check_ties(0)), (30, 5));
    assert_eq!((check_threads(false), check_ties(1)), (Ok(()), Ok(())));
    let Err(CheckError::Diverged(effect)) = check_effects(true) else {
        panic!("the shared counter passes")
    };
    assert_eq!(
        (effect.batch().unwrap().time, check_effects(false)),
        (45, Ok(()))
    );
}
