//! PHOLD on NeXosim, with a model for each entity and a nanosecond for each unit of time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cotick_benches::Sample;
use nexosim::model::{BuildContext, Context, Model, ProtoModel, schedulable};
use nexosim::ports::{EventSource, Output};
use nexosim::simulation::{EventId, Mailbox, Scheduler, SimInit};
use nexosim::time::MonotonicTime;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::{Node, Phold};

/// How an event gets to another model. A context schedules only for its own, and a port from
/// every model to every other would take memory in the square of their number.
#[derive(Clone, Copy)]
pub enum Route {
    /// At once through a port that all share, to a receiver that schedules it for itself.
    Ports,
    /// Through the simulation's scheduler.
    Scheduler,
}

struct Shared {
    phold: Phold,
    route: Route,
    ports: Vec<Ports>,
    sources: Vec<EventId<u64>>,
    scheduler: OnceLock<Scheduler>,
}

/// Copies of the port to one model, kept because a sender needs its own and making one allocates.
struct Ports(Mutex<Vec<Output<(u64, u64)>>>);

impl Ports {
    async fn send(&self, message: (u64, u64)) {
        let mut port = match &mut *self.0.lock() {
            last if last.len() == 1 => last[0].clone(),
            spare => spare.pop().unwrap(),
        };
        port.send(message).await;
        self.0.lock().push(port);
    }
}

/// A model's state. As its environment, it need not be serialisable.
struct State {
    id: u64,
    node: Node,
    shared: Arc<Shared>,
    events: u64,
    total: Arc<AtomicU64>,
}

impl Drop for State {
    fn drop(&mut self) {
        self.total.fetch_add(self.events, Relaxed);
    }
}

impl ProtoModel for State {
    type Model = Process;

    fn build(self, _: &mut BuildContext<Self>) -> (Process, Self) {
        (Process, self)
    }
}

#[derive(Serialize, Deserialize)]
struct Process;

#[Model(type Env = State)]
impl Process {
    #[nexosim(init)]
    async fn init(&mut self, cx: &Context<Self>, state: &mut State) {
        for _ in 0..state.shared.phold.events {
            self.receive((state.node.delay(&state.shared.phold), 0), cx);
        }
    }

    fn receive(&mut self, (delay, payload): (u64, u64), cx: &Context<Self>) {
        let delay = Duration::from_nanos(delay);
        cx.schedule_event(delay, schedulable!(Self::handle), payload)
            .unwrap();
    }

    #[nexosim(schedulable)]
    async fn handle(&mut self, payload: u64, cx: &Context<Self>, state: &mut State) {
        let shared = &*state.shared;
        let time = cx.time().duration_since(MonotonicTime::EPOCH).as_nanos() as u64;
        let sent = state.node.react(&shared.phold, state.id, time, payload);
        let (to, message) = (sent.to as usize, (sent.delay, sent.payload));
        state.events += 1;
        match shared.route {
            _ if sent.to == state.id => self.receive(message, cx),
            // Boxed, so that the future of every other event stays small.
            Route::Ports => Box::pin(shared.ports[to].send(message)).await,
            Route::Scheduler => {
                let (scheduler, source) = (shared.scheduler.get().unwrap(), &shared.sources[to]);
                let delay = Duration::from_nanos(sent.delay);
                scheduler
                    .schedule_event(delay, source, sent.payload)
                    .unwrap();
            }
        }
    }
}

pub fn run(phold: Phold, until: u64, threads: usize, route: Route) -> Sample {
    let mut bench = SimInit::with_num_threads(threads);
    let mailboxes: Vec<_> = (0..phold.entities).map(|_| Mailbox::new()).collect();
    let (mut ports, mut sources) = (Vec::new(), Vec::new());
    for mailbox in &mailboxes {
        match route {
            Route::Ports => {
                let mut port = Output::new();
                port.connect(Process::receive, mailbox);
                ports.push(Ports(Mutex::new(vec![port])));
            }
            Route::Scheduler => {
                let source = EventSource::new().connect(Process::handle, mailbox);
                sources.push(source.register(&mut bench));
            }
        }
    }
    let shared = Arc::new(Shared {
        phold,
        route,
        ports,
        sources,
        scheduler: OnceLock::new(),
    });
    let total = Arc::new(AtomicU64::new(0));
    for ((id, node), mailbox) in (0..).zip(phold.nodes()).zip(mailboxes) {
        let state = State {
            id,
            node,
            shared: Arc::clone(&shared),
            events: 0,
            total: Arc::clone(&total),
        };
        bench = bench.add_model(state, mailbox, &id.to_string());
    }
    let mut simulation = bench.init(MonotonicTime::EPOCH).unwrap();
    shared.scheduler.get_or_init(|| simulation.scheduler());

    let mut sample = Sample::of(|| {
        let last = Duration::from_nanos(until - 1);
        simulation.step_until(last).unwrap();
        0
    });
    // The models hand in their counts as they are dropped.
    drop(simulation);
    sample.operations = total.load(Relaxed);
    sample
}
