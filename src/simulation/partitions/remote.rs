//! The workers of one rank of a cluster, and their mail to and from the other ranks.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Partitions;
use crate::encoding::codec::CodecError;
use crate::engine::core::Ranked;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::context::output::Request;
use crate::simulation::mail::Remote;
use crate::simulation::mail::letter::Addressees;
use crate::simulation::mail::wire::{self, Line, NewSeries, Origin};
use crate::simulation::model::{Entity, World};
use crate::simulation::state::item::{Action, Item, Named};
use crate::simulation::state::layout::Layout;
use crate::time::Time;

impl<M: Entity<W>, W: World> Partitions<M, W> {
    /// Makes this a rank's part. There must be one worker, with just that rank's entities.
    pub(crate) fn join_cluster(&mut self, layout: Layout) {
        debug_assert_eq!(self.workers.len(), layout.workers());
        *self.layout = layout;
    }

    /// Delivers the mail, and forgets the times of what has gone to other ranks.
    pub(crate) fn settle(&mut self) {
        self.deliver();
        self.next = None;
    }

    /// In the order of their ids.
    pub(crate) fn remotes(&mut self) -> impl Iterator<Item = &mut Remote<M::Event, W::Time>> {
        (self.workers.iter_mut()).map(|worker| &mut worker.exchange.remote)
    }

    /// Takes the periodic multicasts that handlers have just begun.
    pub(crate) fn take_series(&mut self, all: &mut Vec<NewSeries<M::Event, W::Time>>) {
        let is_series = |request: &mut Ranked<_>| matches!(request.value, Request::Series(..));
        for output in self.outputs() {
            for Ranked {
                moment,
                rank,
                value,
            } in output.requests.record().extract_if(.., is_series)
            {
                if let Request::Series(due, series) = value {
                    let value = (due, series);
                    all.push(Ranked {
                        moment,
                        rank,
                        value,
                    });
                }
            }
        }
    }

    /// Hands one rank's `mail` to the workers. `letters` counts those from all ranks so far.
    pub(crate) fn receive_remote(
        &mut self,
        mail: &[u8],
        letters: &mut usize,
        series: &mut Vec<NewSeries<M::Event, W::Time>>,
    ) -> Result<(), CodecError>
    where
        M::Event: Serialize + DeserializeOwned,
        W::Time: Time<Delay: DeserializeOwned>,
    {
        wire::read(mail, |line| match line {
            Line::Letter => {
                *letters += 1;
                self.in_transit.get_or_insert(Addressees::NONE);
            }
            Line::Series(new) => series.push(new),
            Line::Item(
                origin,
                due,
                Item::Named(Named {
                    name,
                    action: Action::Multicast(part),
                }),
            ) => {
                for part in part.split(&self.layout) {
                    if !self.layout.is_remote(EntityId::new(part.ids.start)) {
                        let action = Action::Multicast(part);
                        self.enclose(
                            *letters - 1,
                            origin,
                            due,
                            Item::Named(Named { name, action }),
                        );
                    }
                }
            }
            Line::Item(origin, due, item) => self.enclose(*letters - 1, origin, due, item),
        })
    }

    #[inline]
    fn enclose(
        &mut self,
        letter: usize,
        origin: Origin,
        due: Moment,
        item: Item<M::Event, W::Time>,
    ) {
        let worker = &mut self.workers[self.layout.owner(item.receiver())];
        worker.exchange.remote.receive(letter, origin, due, item);
    }
}
