//! What the scheduler keeps of a process.

use std::any::{Any, type_name};
use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A process's output, or the cause of an interrupt.
pub(super) type Value = Box<dyn Any + Send>;

/// Holds a process's future, until it is cleared. An `async` wrapper that boxed the output would double
/// its size.
pub(super) trait Body: Send {
    fn resume(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Value>;

    /// Drops the future.
    fn clear(self: Pin<&mut Self>);

    /// Moves itself to `place` if that is an `Option` of its own type of box, and otherwise is freed.
    fn move_to(self: Pin<Box<Self>>, place: &mut dyn Any);
}

impl<F: Future<Output: Send + 'static> + Send + 'static> Body for Option<F> {
    #[inline]
    fn resume(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Value> {
        let future = self
            .as_pin_mut()
            .expect("a process that ended is not resumed");
        future.poll(cx).map(|output| Box::new(output) as Value)
    }

    fn clear(mut self: Pin<&mut Self>) {
        self.set(None);
    }

    fn move_to(self: Pin<Box<Self>>, place: &mut dyn Any) {
        if let Some(place) = place.downcast_mut() {
            *place = Some(self);
        }
    }
}

/// The cleared bodies of the last processes to end. Most models keep spawning a few kinds of process,
/// which thus seldom allocate.
#[derive(Default)]
pub(super) struct SpareBodies(Vec<Pin<Box<dyn Body>>>);

impl SpareBodies {
    const MOST: usize = 32;

    #[inline(always)]
    pub(super) fn keep(&mut self, body: Pin<Box<dyn Body>>) {
        if self.0.len() < Self::MOST {
            self.0.push(body);
        }
    }

    /// An empty body, which is the last spare one if that is of this type.
    #[inline(always)]
    pub(super) fn take<F: 'static>(&mut self) -> Pin<Box<Option<F>>> {
        let mut place: Option<Pin<Box<Option<F>>>> = None;
        if let Some(spare) = self.0.pop() {
            spare.move_to(&mut place);
        }
        place.unwrap_or_else(|| Box::pin(None))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Alive,
    /// Its future is dropped at its next turn.
    Cancelled,
    Ended,
}

/// The index of a task.
pub(super) type TaskId = u32;

/// The index of a wait, which stays valid until the wait's future ends or is dropped.
pub(super) type WaitId = u32;

/// Waits that are all woken together. Each has its serial number, as it may have been dropped since.
#[derive(Default)]
pub(super) struct Watchers(pub(super) Vec<(WaitId, u64)>);

pub(super) struct Task {
    /// `None` while it runs, and once it has ended.
    pub(super) body: Option<Pin<Box<dyn Body>>>,
    /// How many processes the entity spawned before it.
    pub(super) number: u64,
    /// Its timers, its waits that have not been woken, and its turns that are queued. Nothing can resume it once
    /// this is zero, and its index is not reused before.
    pub(super) wakeups: u32,
    pub(super) state: State,
    /// Whether its `Process` still exists, to take its output.
    pub(super) is_joinable: bool,
    type_name: fn() -> &'static str,
    pub(super) extras: Option<Box<Extras>>,
}

/// What most processes never need.
#[derive(Default)]
pub(super) struct Extras {
    pub(super) name: Option<Cow<'static, str>>,
    pub(super) output: Option<Value>,
    pub(super) end_watchers: Watchers,
    pub(super) interrupts: VecDeque<Value>,
    pub(super) interrupt_watchers: Watchers,
    /// How many interruptible waits it is in.
    pub(super) interruptible_depth: u32,
}

impl Task {
    /// A task whose first turn is queued.
    #[inline(always)]
    pub(super) fn new<F>(body: Pin<Box<Option<F>>>, number: u64) -> Self
    where
        Option<F>: Body + 'static,
    {
        Self {
            body: Some(body),
            number,
            wakeups: 1,
            state: State::Alive,
            is_joinable: true,
            type_name: type_name::<F>,
            extras: None,
        }
    }

    /// Takes back its future after a turn.
    #[inline(always)]
    pub(super) fn suspend(&mut self, future: Pin<Box<dyn Body>>) -> &mut Self {
        // It has been `None` since the future was taken, and this spares the check.
        mem::forget(self.body.replace(future));
        self
    }

    pub(super) fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    /// Its name, or else that of the function that its future is from, and its number.
    pub(super) fn label(&self) -> String {
        let function = || {
            let path = (self.type_name)().split('<').next().unwrap_or_default();
            let mut segments = path.rsplit("::").filter(|name| !name.is_empty());
            let name = segments.find(|name| !name.starts_with('{'));
            name.unwrap_or("process")
        };
        let given = (self.extras.as_ref()).and_then(|extras| extras.name.as_deref());
        format!("{} #{}", given.unwrap_or_else(function), self.number)
    }
}
