//! Draws the faults of a seed.
//!
//! Each seed uses only some kinds of fault, since one kind often hides the bugs that another would
//! show. Lengths are spread over their orders of magnitude, because the protocol's own timeouts are not
//! known. Up to half of the faults are drawn before the run. The rest answer its milestones, such as a
//! write to disk, where a window of a few ticks would be hard to hit blindly.

use std::collections::BTreeSet;
use std::ops::Range;

use super::dice::Dice;
use crate::harness::network::fault::{Fault, FaultKind, Links};
use crate::harness::network::node::Milestone;
use crate::simulation::Random;

/// Which faults seeds may have.
pub(super) struct Menu {
    pub(super) kinds: Vec<FaultKind>,
    pub(super) own: Vec<&'static str>,
    pub(super) most: usize,
    /// For each node, whether it may crash, pause, or have the user's own faults.
    pub(super) is_victim: Vec<bool>,
    /// All faults have healed at this tick.
    pub(super) end: u64,
    /// The longest that a message takes without faults.
    pub(super) delay: u64,
}

/// Draws the faults of one seed.
pub(super) struct Adversary<'a> {
    menu: &'a Menu,
    dice: Dice,
    kinds: Vec<Kind>,
    /// The lengths to stay near, if any.
    lengths: Vec<u64>,
    /// The ticks in which its faults may begin.
    ticks: Range<u64>,
    /// How many more faults it may draw.
    left: usize,
    /// For each milestone so far, one in how many it answers.
    odds: Vec<(Milestone, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    BuiltIn(FaultKind),
    Own(&'static str),
}

impl Kind {
    fn is_on_node(self) -> bool {
        matches!(
            self,
            Self::BuiltIn(FaultKind::Crash | FaultKind::Pause) | Self::Own(_)
        )
    }
}

impl<'a> Adversary<'a> {
    pub(super) fn new(menu: &'a Menu, seed: u64) -> Self {
        let mut dice = Dice(Random::new(seed, "faults"));
        let built_in = menu.kinds.iter().map(|&kind| Kind::BuiltIn(kind));
        let mut kinds =
            Vec::from_iter(built_in.chain(menu.own.iter().map(|&name| Kind::Own(name))));
        kinds.retain(|kind| match kind.is_on_node() {
            true => menu.is_victim.contains(&true),
            false => menu.is_victim.len() > 1,
        });
        let sure = kinds.get(dice.index(kinds.len())).copied();
        let odds = 2 + dice.below(3);
        // Recovery is the code that is least often run otherwise.
        let is_crash = |kind| kind == Kind::BuiltIn(FaultKind::Crash);
        kinds.retain(|&kind| dice.one_in(if is_crash(kind) { 2 } else { odds }));
        kinds.extend(sure);
        // Some bugs need several faults of about one length, such as just over a timeout.
        let lengths = (0..dice.below(3))
            .map(|_| dice.length(menu.end / 2))
            .collect();
        let left = if kinds.is_empty() || menu.end == 0 {
            0
        } else {
            menu.most
        };
        Self {
            menu,
            dice,
            kinds,
            lengths,
            ticks: 0..menu.end,
            left,
            odds: Vec::new(),
        }
    }

    /// One that draws up to `most` faults like `models` in kind and length, which begin within `ticks`.
    pub(super) fn imitating(
        menu: &'a Menu,
        dice: Dice,
        models: &[(Fault, Range<u64>)],
        ticks: Range<u64>,
        most: usize,
    ) -> Self {
        let kinds = models.iter().filter_map(|(fault, _)| match fault {
            Fault::Custom(name, _) => menu
                .own
                .iter()
                .copied()
                .find(|own| own == name)
                .map(Kind::Own),
            _ => fault.kind().map(Kind::BuiltIn),
        });
        let (kinds, ticks) = (Vec::from_iter(kinds), ticks.start..ticks.end.min(menu.end));
        let left = if kinds.is_empty() || ticks.is_empty() {
            0
        } else {
            most
        };
        Self {
            menu,
            dice,
            kinds,
            lengths: models
                .iter()
                .map(|(_, ticks)| ticks.end - ticks.start)
                .collect(),
            ticks,
            left,
            odds: Vec::new(),
        }
    }

    /// The faults that are drawn before the run, in the order in which they begin.
    pub(super) fn opening(&mut self) -> Vec<(Fault, Range<u64>)> {
        let (first, span) = (
            self.ticks.start,
            self.ticks.end.saturating_sub(self.ticks.start),
        );
        let mut faults: Vec<(Fault, Range<u64>)> = Vec::new();
        for _ in 0..self.dice.index(self.left.div_ceil(2) + 1) {
            // Half begin soon after another has begun or ended, while the nodes are still recovering.
            let start = match faults.get(self.dice.index(2 * faults.len())) {
                Some((_, other)) if self.dice.one_in(2) => other.start + self.dice.length(span / 4),
                Some((_, other)) => other.end + self.dice.length(span / 4),
                None => first + self.dice.below(span),
            };
            let node = self.dice.index(self.menu.is_victim.len());
            faults.push(self.fault(node, first + (start - first) % span));
        }
        faults.sort_by_key(|(_, ticks)| ticks.start);
        faults
    }

    /// Perhaps a fault that strikes `node` soon after its milestone at the tick `now`.
    pub(super) fn answer(
        &mut self,
        node: usize,
        milestone: Milestone,
        now: u64,
    ) -> Option<(Fault, Range<u64>)> {
        if self.left == 0 || !self.ticks.contains(&now) {
            return None;
        }
        // A seed dwells on a few milestones, so that the frequent ones do not use up its faults.
        let known = self.odds.iter().find(|(other, _)| *other == milestone);
        let odds = known.map(|&(_, odds)| odds).unwrap_or_else(|| {
            let odds = match milestone {
                Milestone::Mark(_) => [1, 1, 2, 256],
                Milestone::DiskUse(_) => [1, 8, 256, 256],
            }[self.dice.index(4)];
            self.odds.push((milestone, odds));
            odds
        });
        if !self.dice.one_in(odds) {
            return None;
        }
        let start = now.saturating_add(self.dice.any_length(self.menu.delay.saturating_mul(4)));
        (start < self.ticks.end).then(|| self.fault(node, start))
    }

    /// A fault that involves `node`, or another if this one is to be spared.
    fn fault(&mut self, mut node: usize, start: u64) -> (Fault, Range<u64>) {
        let (
            Menu {
                is_victim,
                end,
                delay,
                ..
            },
            dice,
        ) = (self.menu, &mut self.dice);
        let (kind, nodes) = (self.kinds[dice.index(self.kinds.len())], is_victim.len());
        while kind.is_on_node() && !is_victim[node] {
            node = dice.index(nodes);
        }
        let model = self.lengths.get(dice.index(self.lengths.len()));
        let length = match (model, kind) {
            (Some(length), _) => 1 + length / 2 + dice.below(length + delay.min(end)),
            // A restart does its harm however brief it is.
            (None, Kind::BuiltIn(FaultKind::Crash)) => dice.any_length(end / 2),
            _ => dice.length(end / 2),
        };
        let percent = 10 * (1 + dice.below(9)) as u8;
        let fault = match kind {
            Kind::Own(name) => Fault::Custom(name.into(), node),
            Kind::BuiltIn(kind) => match kind {
                FaultKind::Crash => Fault::Crash(node),
                FaultKind::Pause => Fault::Pause(node),
                FaultKind::Partition => Fault::Partition(side(node, nodes, dice)),
                FaultKind::Cut => Fault::Cut(links(node, nodes, dice)),
                FaultKind::Delay => Fault::Delay(links(node, nodes, dice), dice.length(length)),
                FaultKind::Reorder => Fault::Reorder(links(node, nodes, dice), dice.length(length)),
                FaultKind::Loss => Fault::Loss(links(node, nodes, dice), percent),
                FaultKind::Duplicate => Fault::Duplicate(links(node, nodes, dice), percent),
            },
        };
        self.left -= 1;
        (fault, start..(start + length).min(*end))
    }
}

fn links(node: usize, nodes: usize, dice: &mut Dice) -> Links {
    let other = (node + 1 + dice.index(nodes - 1)) % nodes;
    match dice.below(5) {
        0 => Links::ALL,
        1 => Links::new(node, None),
        2 => Links::new(None, node),
        3 => Links::new(node, other),
        _ => Links::new(other, node),
    }
}

/// Up to half of the nodes, with `node` among them.
fn side(node: usize, nodes: usize, dice: &mut Dice) -> BTreeSet<usize> {
    let (mut wanted, mut candidates) = (dice.index(nodes / 2), nodes - 1);
    let chosen = (0..nodes).filter(|&other| {
        other == node || {
            let is_chosen = dice.index(candidates) < wanted;
            (wanted, candidates) = (wanted - usize::from(is_chosen), candidates - 1);
            is_chosen
        }
    });
    chosen.collect()
}
