//! Items that processes pass to each other.

mod state;

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::handle::{Handle, impl_handle};
use super::queue::Priority;
use super::request::{self, Request, Server};
use super::runtime::{Runtime, checked};
use super::usage::Usage;
use state::{Give, State, Take, TakeWhere};

/// A queue of items, such as parts or jobs, that processes put and get.
///
/// [`Env::store`](super::Env::store) and [`Env::bounded_store`](super::Env::bounded_store) make one.
/// Items come out by [priority](Put::priority), then first in, first out. Gets that wait are served in
/// the order that they came, and so are puts.
pub struct Store<T>(Handle<State<T>>);

impl_handle!(Store<T>);

impl<T: Send + 'static> Store<T> {
    pub(super) fn new(runtime: &mut Runtime, capacity: Option<usize>) -> Self {
        checked("capacity", 0.0, capacity != Some(0));
        Self(Handle::new(runtime, |now| State::new(now, capacity)))
    }

    /// Waits until there is room, and adds `item`.
    #[inline]
    pub fn put(self, item: T) -> Put<T> {
        let (item, priority) = (Some(item), Priority::default());
        Put {
            request: Request::new(self.0, Give { item, priority }),
            poll: Request::poll,
        }
    }

    /// Adds `item` without waiting.
    ///
    /// # Errors
    ///
    /// Hands it back if there is no room.
    pub fn try_put(self, item: T) -> Result<(), T> {
        let mut put = self.put(item);
        put.request.attempt();
        put.into_item().map_or(Ok(()), Err)
    }

    /// Waits for an item, and takes it.
    #[inline]
    pub fn get(self) -> impl Future<Output = T> + Send + Unpin {
        Request::new(self.0, Take(PhantomData))
    }

    /// Waits for an item that `filter` accepts, and takes the first. Later gets may overtake it.
    ///
    /// The filter sees each item once, so its answer must not change. It cannot use handles, nor
    /// `Env`.
    pub fn get_where(
        self,
        filter: impl Fn(&T) -> bool + Send + 'static,
    ) -> impl Future<Output = T> + Send + Unpin {
        Request::new(self.0, TakeWhere::new(filter))
    }

    /// Takes the first item, if there is one.
    pub fn try_get(self) -> Option<T> {
        Request::new(self.0, Take(PhantomData)).attempt()
    }

    /// The number of items, without those that have just been set aside for a get.
    pub fn len(self) -> usize {
        self.0.with(|state, _| state.items.len())
    }

    /// Whether a get would have to wait.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The most items that it can hold, which is `usize::MAX` if it has no bound.
    pub fn capacity(self) -> usize {
        self.0.with(|state, _| state.capacity)
    }

    /// Its statistics up to now.
    pub fn usage(self) -> Usage {
        self.0.with(Server::usage_until_now)
    }
}

/// The future of [`Store::put`]. Until it ends, the item is still in it.
#[must_use = "nothing is put unless this is awaited"]
pub struct Put<T> {
    request: PutRequest<T>,
    /// A pointer, so that `Future` needs no bound on `T`: see [`Request`].
    poll: fn(Pin<&mut PutRequest<T>>, &mut Context<'_>) -> Poll<()>,
}

type PutRequest<T> = Request<State<T>, Give<T>>;

impl<T> Put<T> {
    /// Has the item come out ahead of those with a higher number. The default is 0.
    pub fn priority(mut self, priority: impl Into<f64>) -> Self {
        self.request.claim.priority = request::priority(priority.into());
        self
    }

    /// Gives up, and returns the item unless it has been put. To keep the item of a put that may lose
    /// a race, race `&mut put`.
    pub fn into_item(mut self) -> Option<T> {
        self.request.claim.item.take()
    }
}

impl<T> Future for Put<T> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        (self.poll)(Pin::new(&mut self.request), cx)
    }
}

impl<T> fmt::Debug for Put<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Put")
            .field(&Store(self.request.server))
            .finish()
    }
}
