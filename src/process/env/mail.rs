//! What passes between processes and the rest of a simulation.

use super::{Delay, Env};
use crate::process::error::ProcessErrorKind;
use crate::process::runtime::{Runtime, raise};
use crate::process::store::Store;
use crate::process::time::ProcessTime;
use crate::{EntityId, World};

/// A call to make on the handler's context, which a process cannot borrow.
pub(in crate::process) enum Effect<M, W: World> {
    Send(EntityId, M, Delay<W>),
    Emit(W::Record),
    Stop,
}

pub(in crate::process) struct Mail<M, W: World> {
    pub(in crate::process) inbox: Store<M>,
    pub(in crate::process) effects: Vec<Effect<M, W>>,
}

impl<M: 'static, W: World + 'static> Mail<M, W> {
    pub(in crate::process) fn of(runtime: &mut Runtime) -> &mut Self {
        (runtime.mail.downcast_mut()).expect("an `Env` has the types of its runtime")
    }
}

/// The rest of the simulation, for [`Processes`](crate::process::Processes).
impl<M: Send + 'static, W: World<Time: ProcessTime> + 'static> Env<M, W> {
    /// The id of this entity.
    pub fn entity(self) -> EntityId {
        let entity = self.runtime.with(|runtime| runtime.entity);
        entity.unwrap_or_else(|| raise(ProcessErrorKind::NoSimulation))
    }

    /// Sends a message that arrives after `delay`. For another entity, that is at least the lookahead.
    pub fn send(self, to: EntityId, message: M, delay: Delay<W>) {
        // Checked here, where a failure can name the process.
        let _ = (self.entity(), self.after(delay));
        self.defer(Effect::Send(to, message, delay));
    }

    /// The store that this entity's messages arrive in.
    #[doc(alias = "receive")]
    pub fn inbox(self) -> Store<M> {
        self.runtime.with(|runtime| {
            runtime.reads_inbox = true;
            Mail::<M, W>::of(runtime).inbox
        })
    }

    /// Adds a record, as [`Context::emit`](crate::Context::emit) does.
    pub fn emit(self, record: W::Record) {
        self.defer(Effect::Emit(record));
    }

    /// Ends the run, as [`Context::stop`](crate::Context::stop) does. The caller goes on until it waits.
    pub fn stop(self) {
        self.defer(Effect::Stop);
    }

    fn defer(self, effect: Effect<M, W>) {
        self.runtime.with(|runtime| {
            Mail::of(runtime).effects.push(effect);
            runtime.needs_attention = true;
        });
    }
}
