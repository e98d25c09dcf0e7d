//! What the only worker does in the caller's stead, so that it need not go back after each window.

use std::hint::select_unpredictable;

use super::run::{Mode, Runner};
use crate::engine::core::Ranked;
use crate::engine::inbox::Inbox;
use crate::engine::stats::Stats;
use crate::engine::window::Window;
use crate::simulation::context::output::{Child, ranked_entity};
use crate::simulation::model::{Entity, World};
use crate::time::Ordinal;

/// Windows of a few events under a lookahead. Whether a batch opens one is hard to predict, and opening
/// it in full would cost as much as an event. So the short path keeps these itself, with no branch.
#[derive(Default)]
pub(super) struct NarrowWindows {
    /// It does until this many events have run. It is 0 while windows need more than that.
    until: u64,
    /// The ordinal at which the current window starts, once it has kept any.
    start: Option<u64>,
    /// How many have ended with each number of events.
    widths: [u32; 16],
}

impl NarrowWindows {
    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        self.until > 0
    }

    #[inline(always)]
    pub(super) fn count_in(&self, stats: &mut Stats) {
        if self.start.is_some() {
            for (width, &windows) in (0..).zip(&self.widths) {
                stats.count_widths(width, windows.into());
            }
        }
    }
}

impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// Begins a window at `time` if the last has ended, and says whether that is all that a batch there needs.
    #[inline(always)]
    pub(super) fn keep_narrow_window(&mut self, time: u64) -> bool {
        let (events, narrow, cx) = (self.events(), &mut self.narrow, &mut self.cx);
        let width = usize::try_from(events - self.window_began).unwrap_or(usize::MAX);
        let (Some(windows), Some(start), true) = (
            narrow.widths.get_mut(width),
            &mut narrow.start,
            events < narrow.until,
        ) else {
            return false;
        };
        let opens = time >= cx.window_end;
        let end = Window::steady_end(W::Time::from_ordinal(time), &cx.rules);
        *windows = windows.wrapping_add(opens.into());
        *start = select_unpredictable(opens, time, *start);
        cx.window_end = select_unpredictable(opens, end, cx.window_end);
        self.window_began = select_unpredictable(opens, events, self.window_began);
        true
    }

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
        let is_narrow = self.events() - self.window_began < self.narrow.widths.len() as u64 / 2;
        let needs_more = self.is_watched || self.many_entities || self.many_stored;
        self.count_window();
        if let Mode::Alone(solo) = &mut self.mode {
            let (cx, window) = (&mut self.cx, &mut solo.clock.window);
            let is_steady = window.open(W::Time::from_ordinal(time), &cx.rules);
            let keeps = is_steady && is_narrow && !needs_more;
            self.narrow.until = if keeps { solo.quota } else { 0 };
            if keeps || self.narrow.start.is_some() {
                self.narrow.start = Some(time);
            }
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
            let window = &mut solo.clock.window;
            window.count += width;
            if let Some(start) = self.narrow.start {
                (window.start, window.end) = (start, self.cx.window_end);
            }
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
        // The next window makes them visible.
        self.narrow.until = 0;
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
