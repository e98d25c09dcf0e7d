//! What the only worker does in the caller's stead, so that it need not go back after each window.

use super::run::{Mode, Runner};
use crate::engine::core::Ranked;
use crate::engine::inbox::Inbox;
use crate::simulation::context::output::{Child, ranked_entity};
use crate::simulation::model::{Entity, World};
use crate::time::Ordinal;

impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// Begins a window at `time`, unless the caller is needed first.
    #[inline(always)]
    pub(super) fn open_window(&mut self, time: u64) -> bool {
        let Mode::Alone(solo) = &self.mode else {
            return false;
        };
        if self.events() >= solo.quota {
            return self.pause();
        } else if self.is_watched && !self.may_go_on() {
            return false;
        }
        if self.cx.rules.lookahead.is_some() {
            self.open_long_window(time);
        }
        true
    }

    /// Whether neither an outside event nor the caller's condition holds back the next window.
    #[inline(always)]
    pub(super) fn may_go_on(&mut self) -> bool {
        let Mode::Alone(solo) = &mut self.mode else {
            return false;
        };
        solo.inbox.is_none_or(Inbox::looks_empty) && solo.condition.holds() || self.pause()
    }

    /// Ends the work with the last batch, and returns `false`.
    #[cold]
    fn pause(&mut self) -> bool {
        (self.cx.fence, self.cx.last) = (0, self.cx.moment);
        false
    }

    #[inline(never)]
    fn open_long_window(&mut self, time: u64) {
        self.count_window();
        if let Mode::Alone(solo) = &mut self.mode {
            let (cx, window) = (&mut self.cx, &mut solo.clock.window);
            window.open(W::Time::from_ordinal(time), &cx.rules);
            solo.ids.visible = solo.ids.spawned;
            (cx.window_end, cx.visible, cx.addressable) =
                (window.end, solo.ids.visible, solo.ids.visible);
        }
        self.update_attention();
    }

    /// Adds the events since it was last called to the count of a window under a lookahead.
    #[inline(always)]
    pub(super) fn count_window(&mut self) {
        let events = self.events();
        if let Mode::Alone(solo) = &mut self.mode
            && self.cx.rules.lookahead.is_some()
        {
            let width = events - std::mem::replace(&mut self.window_began, events);
            solo.clock.window.count += width;
            solo.stats.count_widths(width, 1);
        }
    }

    /// Gives the last batch's children their ids and first events.
    #[inline(never)]
    pub(super) fn adopt_children(&mut self) {
        self.tidy();
        let (Mode::Alone(solo), cx) = (&mut self.mode, &mut self.cx) else {
            return;
        };
        let open = cx.moment.next_round();
        Ranked::sort(&mut cx.output.children);
        cx.output.children.record().reverse();
        while let Some(Ranked { rank, value, .. }) = cx.output.children.pop() {
            let (id, Child { entity, due, event }) = (solo.ids.next(), value);
            self.roster.push(id, entity);
            cx.columns.add_child(id, due.max(open), open);
            cx.queue
                .insert(due, cx.shared.item(Some(ranked_entity(rank)), id, event));
        }
        cx.own.end = solo.ids.spawned;
        if cx.rules.lookahead.is_none() {
            cx.visible = solo.ids.spawned;
        }
    }

    /// Closes the roster's gaps if there are many.
    #[inline(always)]
    pub(super) fn tidy(&mut self) {
        if self.roster.is_untidy() {
            std::mem::swap(&mut self.roster.columns, &mut self.cx.columns);
            self.roster.tidy();
            std::mem::swap(&mut self.roster.columns, &mut self.cx.columns);
        }
    }
}
