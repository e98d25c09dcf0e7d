//! A store's items, and who waits to get or put one.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::process::objects::Object;
use crate::process::queue::{Arrivals, Position, Priority, Queue};
use crate::process::request::{Claim, Server};
use crate::process::scheduler::Scheduler;
use crate::process::task::WaitId;
use crate::process::usage::Usage;

type Filter<T> = Box<dyn Fn(&T) -> bool + Send>;

/// An item with its position, to go back to if its get is dropped. Or else the panic of the get's filter,
/// which is that process's failure, and not the putter's.
type Reservation<T> = Result<(Position, T), Box<dyn Any + Send>>;

/// No waiting get would accept any of `items`, and puts wait only while there is no room.
pub(super) struct State<T> {
    pub(super) capacity: usize,
    arrivals: Arrivals,
    pub(super) items: Queue<T>,
    getters: Queue<(WaitId, Option<Filter<T>>)>,
    /// By the position of the get. These still take up room.
    reserved_items: Queue<(Reservation<T>, Option<Filter<T>>)>,
    putters: Queue<WaitId>,
    reserved_room: usize,
    usage: Usage,
}

impl<T> State<T> {
    pub(super) fn new(now: f64, capacity: Option<usize>) -> Self {
        Self {
            capacity: capacity.unwrap_or(usize::MAX),
            arrivals: Arrivals::default(),
            items: Queue::default(),
            getters: Queue::default(),
            reserved_items: Queue::default(),
            putters: Queue::default(),
            reserved_room: 0,
            usage: Usage::new(now, capacity.map_or(f64::INFINITY, |most| most as f64)),
        }
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        self.items.len() + self.reserved_items.len() + self.reserved_room < self.capacity
    }

    /// Reserves an item for the first get that accepts it, or else keeps it.
    #[inline(never)]
    fn offer(&mut self, scheduler: &mut Scheduler, position: Position, item: T) {
        let taker = match self.getters.first() {
            None => None,
            Some((getter, (_, None))) => Some(getter),
            Some(_) => self.first_to_accept(scheduler, &item),
        };
        match taker {
            Some(getter) => self.reserve(scheduler, getter, Ok((position, item))),
            None => self.items.insert(position, item),
        }
    }

    fn first_to_accept(&mut self, scheduler: &mut Scheduler, item: &T) -> Option<Position> {
        let mut panics = Vec::new();
        let taker = self.getters.iter().find(|&(getter, (_, filter))| {
            let accepts = || filter.as_ref().is_none_or(|filter| filter(item));
            let outcome = catch_unwind(AssertUnwindSafe(accepts));
            outcome.map_err(|panic| panics.push((getter, panic))) == Ok(true)
        });
        let taker = taker.map(|(getter, _)| getter);
        for (getter, panic) in panics {
            self.reserve(scheduler, getter, Err(panic));
        }
        taker
    }

    #[inline(always)]
    fn reserve(
        &mut self,
        scheduler: &mut Scheduler,
        getter: Position,
        reservation: Reservation<T>,
    ) {
        let (wait, filter) = self.getters.remove(getter).expect("it was just seen");
        self.reserved_items.insert(getter, (reservation, filter));
        scheduler.wake(wait);
    }

    #[inline(never)]
    fn enqueue_get(&mut self, wait: WaitId, filter: Option<Filter<T>>) -> Position {
        let position = self.arrivals.next(Priority::default());
        self.getters.push(position, (wait, filter));
        position
    }

    /// Takes a get's reservation, and moves its filter to `spent`.
    #[inline(never)]
    fn commit_get(
        &mut self,
        scheduler: &mut Scheduler,
        position: Position,
        spent: &mut Option<Filter<T>>,
    ) -> T {
        let reserved = self.reserved_items.remove(position);
        let (reservation, filter) = reserved.expect("a get is woken by its reservation");
        *spent = filter;
        self.serve_putters(scheduler);
        match reservation {
            Ok((_, item)) => item,
            Err(panic) => resume_unwind(panic),
        }
    }

    /// Removes a get, and moves its filter to `spent`.
    fn withdraw_get(
        &mut self,
        scheduler: &mut Scheduler,
        position: Position,
        spent: &mut Option<Filter<T>>,
    ) {
        if let Some((_, filter)) = self.getters.remove(position) {
            *spent = filter;
        } else if let Some((reservation, filter)) = self.reserved_items.remove(position) {
            *spent = filter;
            if let Ok((position, item)) = reservation {
                self.offer(scheduler, position, item);
            }
        }
        self.serve_putters(scheduler);
    }

    #[inline(always)]
    fn serve_putters(&mut self, scheduler: &mut Scheduler) {
        if !self.putters.is_empty() {
            self.reserve_room(scheduler);
        }
    }

    #[inline(never)]
    fn reserve_room(&mut self, scheduler: &mut Scheduler) {
        while self.has_room()
            && let Some((_, wait)) = self.putters.pop_first()
        {
            self.reserved_room += 1;
            scheduler.wake(wait);
        }
    }
}

impl<T: Send + 'static> Object for State<T> {
    fn kind(&self) -> &'static str {
        "store"
    }

    fn is_in_use(&self, _: &Scheduler) -> bool {
        self.load().1 + self.reserved_items.len() + self.reserved_room > 0
    }

    fn reset_statistics(&mut self, now: f64) {
        self.usage.reset(now);
    }
}

impl<T: Send + 'static> Server for State<T> {
    #[inline(always)]
    fn usage(&mut self) -> &mut Usage {
        &mut self.usage
    }

    #[inline(always)]
    fn load(&self) -> (f64, usize) {
        let waiting = self.getters.len() + self.putters.len();
        (self.items.len() as i64 as f64, waiting)
    }
}

/// A get with no filter.
pub(super) struct Take<T>(pub(super) PhantomData<fn() -> T>);

impl<T: Send + 'static> Claim for Take<T> {
    type Server = State<T>;
    type Output = T;

    #[inline(always)]
    fn attempt(&mut self, state: &mut State<T>, scheduler: &mut Scheduler) -> Option<T> {
        let (_, item) = state.items.pop_first()?;
        state.serve_putters(scheduler);
        Some(item)
    }

    #[inline(always)]
    fn enqueue(&mut self, state: &mut State<T>, _: &mut Scheduler, wait: WaitId) -> Position {
        state.enqueue_get(wait, None)
    }

    #[inline(always)]
    fn commit(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, position: Position) -> T {
        state.commit_get(scheduler, position, &mut None)
    }

    fn withdraw(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, position: Position) {
        state.withdraw_get(scheduler, position, &mut None);
    }
}

/// A get with a filter, which is boxed only if it has to wait.
pub(super) struct TakeWhere<T, F> {
    filter: Option<F>,
    /// The box comes back here, to be dropped when the runtime is not borrowed.
    spent: Option<Filter<T>>,
}

impl<T, F> TakeWhere<T, F> {
    pub(super) fn new(filter: F) -> Self {
        let (filter, spent) = (Some(filter), None);
        Self { filter, spent }
    }
}

impl<T: Send + 'static, F: Fn(&T) -> bool + Send + 'static> Claim for TakeWhere<T, F> {
    type Server = State<T>;
    type Output = T;

    fn attempt(&mut self, state: &mut State<T>, scheduler: &mut Scheduler) -> Option<T> {
        let filter = (self.filter.as_ref()).expect("a get is not polled after its end");
        let (position, _) = state.items.iter().find(|(_, item)| filter(item))?;
        let item = state.items.remove(position);
        state.serve_putters(scheduler);
        item
    }

    fn enqueue(&mut self, state: &mut State<T>, _: &mut Scheduler, wait: WaitId) -> Position {
        let filter = (self.filter.take()).map(|filter| Box::new(filter) as Filter<T>);
        state.enqueue_get(wait, filter)
    }

    fn commit(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, position: Position) -> T {
        state.commit_get(scheduler, position, &mut self.spent)
    }

    fn withdraw(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, position: Position) {
        state.withdraw_get(scheduler, position, &mut self.spent);
    }
}

/// A put, which keeps its item until it commits.
pub(super) struct Give<T> {
    pub(super) item: Option<T>,
    pub(super) priority: Priority,
}

impl<T> Give<T> {
    #[inline(always)]
    fn hand_over(&mut self, scheduler: &mut Scheduler, state: &mut State<T>) {
        let item = self.item.take().expect("a put is not polled after its end");
        let position = state.arrivals.next(self.priority);
        // Unlike an item that a get gives back, this one is the latest to arrive.
        if state.getters.is_empty() {
            state.items.push(position, item);
        } else {
            state.offer(scheduler, position, item);
        }
    }
}

impl<T: Send + 'static> Claim for Give<T> {
    type Server = State<T>;
    type Output = ();

    #[inline(always)]
    fn attempt(&mut self, state: &mut State<T>, scheduler: &mut Scheduler) -> Option<()> {
        state.has_room().then(|| self.hand_over(scheduler, state))
    }

    fn enqueue(&mut self, state: &mut State<T>, _: &mut Scheduler, wait: WaitId) -> Position {
        let position = state.arrivals.next(Priority::default());
        state.putters.push(position, wait);
        position
    }

    fn commit(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, _: Position) {
        state.reserved_room -= 1;
        self.hand_over(scheduler, state);
    }

    fn withdraw(&mut self, state: &mut State<T>, scheduler: &mut Scheduler, position: Position) {
        if state.putters.remove(position).is_none() {
            state.reserved_room -= 1;
            state.serve_putters(scheduler);
        }
    }
}
