//! An amount that processes add to and take from.

use super::error::ProcessErrorKind;
use super::handle::{Handle, impl_handle};
use super::objects::Object;
use super::queue::{Arrivals, Position, Priority, Queue};
use super::request::{Claim, Request, Server};
use super::runtime::{Runtime, checked, raise};
use super::scheduler::Scheduler;
use super::task::WaitId;
use super::usage::Usage;

/// An amount of something, such as fuel or cash, between zero and a capacity.
///
/// [`Env::container`](super::Env::container) makes one. Gets are served first come, first served, and
/// so are puts: a small one does not overtake a large one.
pub struct Container(Handle<State>);

impl_handle!(Container);

impl Container {
    pub(super) fn new(runtime: &mut Runtime, capacity: f64, level: f64) -> Self {
        checked("capacity", capacity, capacity > 0.0);
        check_amount(level, capacity);
        Self(Handle::new(runtime, |now| State {
            capacity,
            level,
            arrivals: Arrivals::default(),
            sides: Default::default(),
            usage: Usage::new(now, capacity),
        }))
    }

    /// Waits until `amount` is there, and takes it.
    pub fn get(self, amount: f64) -> impl Future<Output = ()> + Send + Unpin {
        let direction = Direction::Out;
        Request::new(self.0, Transfer { direction, amount })
    }

    /// Waits until there is room for `amount`, and adds it.
    pub fn put(self, amount: f64) -> impl Future<Output = ()> + Send + Unpin {
        let direction = Direction::In;
        Request::new(self.0, Transfer { direction, amount })
    }

    /// The amount in it, without what has just been set aside for a get.
    pub fn level(self) -> f64 {
        self.0.with(|state, _| state.available(Direction::Out))
    }

    /// The most that it can hold.
    pub fn capacity(self) -> f64 {
        self.0.with(|state, _| state.capacity)
    }

    /// Its statistics up to now.
    pub fn usage(self) -> Usage {
        self.0.with(Server::usage_until_now)
    }
}

fn check_amount(amount: f64, capacity: f64) {
    let requested = checked("amount", amount, amount >= 0.0 && amount.is_finite());
    if requested > capacity {
        raise(ProcessErrorKind::BeyondCapacity {
            requested,
            capacity,
        });
    }
}

#[derive(Clone, Copy)]
enum Direction {
    In,
    Out,
}

struct Transfer {
    direction: Direction,
    amount: f64,
}

/// The puts or the gets.
#[derive(Default)]
struct Side {
    waiters: Queue<(WaitId, f64)>,
    reserved: f64,
    reservations: usize,
}

impl Side {
    fn unreserve(&mut self, amount: f64) {
        self.reservations -= 1;
        // Rounding errors must not outlast the reservations.
        self.reserved = match self.reservations {
            0 => 0.0,
            _ => self.reserved - amount,
        };
    }
}

struct State {
    capacity: f64,
    level: f64,
    arrivals: Arrivals,
    sides: [Side; 2],
    usage: Usage,
}

impl State {
    fn side(&mut self, direction: Direction) -> &mut Side {
        &mut self.sides[direction as usize]
    }

    fn available(&self, direction: Direction) -> f64 {
        let whole = match direction {
            Direction::In => self.capacity - self.level,
            Direction::Out => self.level,
        };
        (whole - self.sides[direction as usize].reserved).max(0.0)
    }

    fn apply(&mut self, scheduler: &mut Scheduler, transfer: &Transfer) {
        let level = match transfer.direction {
            Direction::In => self.level + transfer.amount,
            Direction::Out => self.level - transfer.amount,
        };
        self.level = level.clamp(0.0, self.capacity);
        self.serve(scheduler);
    }

    fn serve(&mut self, scheduler: &mut Scheduler) {
        for direction in [Direction::In, Direction::Out] {
            while let Some((position, &(wait, amount))) = self.side(direction).waiters.first() {
                if amount > self.available(direction) {
                    break;
                }
                let side = self.side(direction);
                side.waiters.remove(position);
                side.reserved += amount;
                side.reservations += 1;
                scheduler.wake(wait);
            }
        }
    }
}

impl Object for State {
    fn kind(&self) -> &'static str {
        "container"
    }

    fn is_in_use(&self, _: &Scheduler) -> bool {
        (self.sides.iter()).any(|side| side.waiters.len() + side.reservations > 0)
    }

    fn reset_statistics(&mut self, now: f64) {
        self.usage.reset(now);
    }
}

impl Server for State {
    fn usage(&mut self) -> &mut Usage {
        &mut self.usage
    }

    fn load(&self) -> (f64, usize) {
        let waiting = self.sides.iter().map(|side| side.waiters.len());
        (self.level, waiting.sum())
    }
}

impl Claim for Transfer {
    type Server = State;
    type Output = ();

    fn attempt(&mut self, state: &mut State, scheduler: &mut Scheduler) -> Option<()> {
        check_amount(self.amount, state.capacity);
        let is_first = state.side(self.direction).waiters.is_empty();
        (is_first && self.amount <= state.available(self.direction))
            .then(|| state.apply(scheduler, self))
    }

    fn enqueue(&mut self, state: &mut State, _: &mut Scheduler, wait: WaitId) -> Position {
        let position = state.arrivals.next(Priority::default());
        let waiters = &mut state.side(self.direction).waiters;
        waiters.push(position, (wait, self.amount));
        position
    }

    fn commit(&mut self, state: &mut State, scheduler: &mut Scheduler, _: Position) {
        state.side(self.direction).unreserve(self.amount);
        state.apply(scheduler, self);
    }

    fn withdraw(&mut self, state: &mut State, scheduler: &mut Scheduler, position: Position) {
        let side = state.side(self.direction);
        if side.waiters.remove(position).is_none() {
            side.unreserve(self.amount);
        }
        state.serve(scheduler);
    }
}
