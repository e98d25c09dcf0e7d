//! Waiting for the first or all of several futures.

use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use parking_lot::Mutex;
use pin_project_lite::pin_project;

use super::runtime::{checked, try_with_current};

/// Which of two futures ended [`first`], with its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Either<L, R> {
    /// The first argument.
    Left(L),
    /// The second argument.
    Right(R),
}

/// Waits for the first of two futures to end, and drops the other. If both can end, `left` does.
///
/// A request that loses takes nothing. To keep a loser's place in its queue, pass `&mut request`.
#[doc(alias = "select", alias = "race")]
pub fn first<L: Future, R: Future>(
    left: L,
    right: R,
) -> impl Future<Output = Either<L::Output, R::Output>> {
    race(left, right, std::convert::identity)
}

/// As [`first`], and gives what `finish` makes of the outcome.
pub(super) fn race<L: Future, R: Future, O>(
    left: L,
    right: R,
    finish: impl Fn(Either<L::Output, R::Output>) -> O,
) -> impl Future<Output = O> {
    let (left, right) = (Some(left), Some(right));
    Race {
        left,
        right,
        finish,
    }
}

pin_project! {
    // An `async fn` would have room for each future twice, at every level of nesting.
    struct Race<L, R, F> {
        #[pin]
        left: Option<L>,
        #[pin]
        right: Option<R>,
        finish: F,
    }
}

impl<L: Future, R: Future, O, F: Fn(Either<L::Output, R::Output>) -> O> Future for Race<L, R, F> {
    type Output = O;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let mut this = self.project();
        let both = (this.left.as_mut().as_pin_mut()).zip(this.right.as_mut().as_pin_mut());
        let (left, right) = both.expect("a race is not polled after its end");
        let outcome = match left.poll(cx) {
            Poll::Ready(output) => Either::Left(output),
            Poll::Pending => Either::Right(ready!(right.poll(cx))),
        };
        this.left.set(None);
        this.right.set(None);
        Poll::Ready((this.finish)(outcome))
    }
}

/// Waits for two futures at once, until both have ended. Each takes what it asked for as soon as it can.
#[doc(alias = "join")]
pub async fn both<L: Future, R: Future>(left: L, right: R) -> (L::Output, R::Output) {
    let (mut left, mut right) = (pin!(left), pin!(right));
    match first(left.as_mut(), right.as_mut()).await {
        Either::Left(output) => (output, right.await),
        Either::Right(output) => (left.await, output),
    }
}

/// As [`first`], for one or more futures of a type. It gives the winner's index too.
#[doc(alias = "any_of")]
pub fn first_of<F: Future>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = (usize, F::Output)> {
    let mut futures = Vec::from_iter(futures.into_iter().map(Box::pin));
    checked("number of futures to race", 0.0, !futures.is_empty());
    async move {
        poll_fn(|cx| {
            let polled = futures.iter_mut().map(|future| future.as_mut().poll(cx));
            let mut ended = polled.enumerate().filter(|(_, poll)| poll.is_ready());
            let winner = ended.next();
            winner.map_or(Poll::Pending, |(at, poll)| poll.map(|output| (at, output)))
        })
        .await
    }
}

/// As [`both`], for any number of futures of a type. The outputs are in the futures' order.
pub fn all_of<F: Future>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Vec<F::Output>> {
    let woken = Arc::new(Mutex::new(Woken::default()));
    let branch = |(index, future)| {
        let woken = Arc::clone(&woken);
        let waker = Waker::from(Arc::new(BranchWaker { index, woken }));
        Branch::Running(Box::pin(future), waker)
    };
    let mut branches = Vec::from_iter(futures.into_iter().enumerate().map(branch));
    let (mut running, mut last_poller) = (branches.len(), None);
    poll_fn(move |cx| {
        woken.lock().parent = Some(cx.waker().clone());
        let mut indices = mem::take(&mut woken.lock().indices);
        // A wait belongs to the process that last polled it, so one that is new to these polls them all.
        let poller = try_with_current(|runtime| (runtime.id, runtime.scheduler.running));
        if last_poller.replace(poller) != Some(poller) {
            indices = Vec::from_iter(0..branches.len());
        }
        for index in indices {
            if let Branch::Running(future, waker) = &mut branches[index]
                && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(waker))
            {
                branches[index] = Branch::Ended(output);
                running -= 1;
            }
        }
        if running > 0 {
            return Poll::Pending;
        }
        Poll::Ready(branches.drain(..).filter_map(Branch::output).collect())
    })
}

enum Branch<F: Future> {
    Running(Pin<Box<F>>, Waker),
    Ended(F::Output),
}

impl<F: Future> Branch<F> {
    fn output(self) -> Option<F::Output> {
        match self {
            Self::Running(..) => None,
            Self::Ended(output) => Some(output),
        }
    }
}

/// The branches to poll. Polling them all at each wake-up would take quadratic time.
#[derive(Default)]
struct Woken {
    indices: Vec<usize>,
    parent: Option<Waker>,
}

struct BranchWaker {
    index: usize,
    woken: Arc<Mutex<Woken>>,
}

impl Wake for BranchWaker {
    fn wake(self: Arc<Self>) {
        let mut woken = self.woken.lock();
        woken.indices.push(self.index);
        if let Some(parent) = &woken.parent {
            parent.wake_by_ref();
        }
    }
}
