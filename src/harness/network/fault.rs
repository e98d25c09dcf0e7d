//! What can go wrong with nodes and links, and how each fault is written.

use std::collections::BTreeSet;
use std::fmt;

/// Something that is wrong for a range of ticks. A fault on links acts on the messages that are sent in
/// that range, and on none that a node sends to itself.
///
/// `Display` writes it as in a [`Script`](crate::harness::Script), and each variant shows how.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// `crash 1`: the node is dropped with its timers, and messages that reach it are lost. When the
    /// fault ends it starts again, with nothing but its [disk](crate::harness::NodeContext::disk).
    Crash(usize),
    /// `pause 1`: the node handles nothing. Its messages and timers wait until the fault ends.
    Pause(usize),
    /// `partition 0,2`: messages between these nodes and the rest are lost, in both directions.
    Partition(BTreeSet<usize>),
    /// `cut 0>2`: messages on these links are lost. It is a one-way partition.
    Cut(Links),
    /// `delay 0>* 80`: messages take this many ticks longer, or wait for the fault's end if that is
    /// sooner. They stay in order.
    Delay(Links, u64),
    /// `reorder *>2 80`: as `Delay`, but by a random time up to this, and messages overtake each other.
    Reorder(Links, u64),
    /// `loss *>* 30%`: each message is lost with this chance, in percent.
    Loss(Links, u8),
    /// `duplicate 0>2 30%`: each message is copied with this chance, in percent. The copy may be held
    /// back until as late as the fault's end.
    Duplicate(Links, u8),
    /// `disk-full 1`: the [`node_fault`](crate::harness::Scenario::node_fault) or
    /// [`message_fault`](crate::harness::Scenario::message_fault) of this name, at this node.
    Custom(String, usize),
}

/// A kind of built-in [`Fault`], for choosing which ones seeds draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// [`Fault::Crash`].
    Crash,
    /// [`Fault::Pause`].
    Pause,
    /// [`Fault::Partition`].
    Partition,
    /// [`Fault::Cut`].
    Cut,
    /// [`Fault::Delay`].
    Delay,
    /// [`Fault::Reorder`].
    Reorder,
    /// [`Fault::Loss`].
    Loss,
    /// [`Fault::Duplicate`].
    Duplicate,
}

/// One-way links between nodes. `None` stands for any node, and is written `*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Links {
    /// The sender.
    pub from: Option<usize>,
    /// The receiver.
    pub to: Option<usize>,
}

impl FaultKind {
    pub(in crate::harness) const NAMED: [(&str, Self); 8] = [
        ("crash", Self::Crash),
        ("pause", Self::Pause),
        ("partition", Self::Partition),
        ("cut", Self::Cut),
        ("delay", Self::Delay),
        ("reorder", Self::Reorder),
        ("loss", Self::Loss),
        ("duplicate", Self::Duplicate),
    ];

    pub(in crate::harness) fn named(name: &str) -> Option<Self> {
        let found = Self::NAMED.iter().find(|(own, _)| *own == name);
        found.map(|&(_, kind)| kind)
    }

    /// How a script writes a fault of this kind.
    pub(super) fn example(self) -> &'static str {
        match self {
            Self::Crash => "crash 1",
            Self::Pause => "pause 1",
            Self::Partition => "partition 0,2",
            Self::Cut => "cut 0>2",
            Self::Delay => "delay 0>* 80",
            Self::Reorder => "reorder *>2 80",
            Self::Loss => "loss *>2 30%",
            Self::Duplicate => "duplicate 0>2 30%",
        }
    }
}

impl Links {
    /// Every link.
    pub const ALL: Self = Self {
        from: None,
        to: None,
    };

    /// `Links::new(0, 2)` is one link, and `Links::new(0, None)` is all from node 0.
    pub fn new(from: impl Into<Option<usize>>, to: impl Into<Option<usize>>) -> Self {
        Self {
            from: from.into(),
            to: to.into(),
        }
    }

    fn contains(self, from: usize, to: usize) -> bool {
        self.from.is_none_or(|own| own == from) && self.to.is_none_or(|own| own == to)
    }

    fn parse(word: &str) -> Option<Self> {
        let end = |end: &str| match end {
            "*" => Some(None),
            node => node.parse().ok().map(Some),
        };
        let (from, to) = word.split_once('>')?;
        Some(Self::new(end(from)?, end(to)?))
    }
}

impl Fault {
    /// Whether this is a fault on links, and the link from one node to another is among them.
    #[inline]
    pub fn affects(&self, from: usize, to: usize) -> bool {
        from != to
            && match self {
                Self::Partition(side) => side.contains(&from) != side.contains(&to),
                _ => self.links().is_some_and(|links| links.contains(from, to)),
            }
    }

    /// `None` for the user's own.
    pub(in crate::harness) fn kind(&self) -> Option<FaultKind> {
        Some(match self {
            Self::Crash(_) => FaultKind::Crash,
            Self::Pause(_) => FaultKind::Pause,
            Self::Partition(_) => FaultKind::Partition,
            Self::Cut(_) => FaultKind::Cut,
            Self::Delay(..) => FaultKind::Delay,
            Self::Reorder(..) => FaultKind::Reorder,
            Self::Loss(..) => FaultKind::Loss,
            Self::Duplicate(..) => FaultKind::Duplicate,
            Self::Custom(..) => return None,
        })
    }

    pub(super) fn node(&self) -> Option<usize> {
        match *self {
            Self::Crash(node) | Self::Pause(node) | Self::Custom(_, node) => Some(node),
            _ => None,
        }
    }

    fn links(&self) -> Option<Links> {
        match *self {
            Self::Cut(links)
            | Self::Delay(links, _)
            | Self::Reorder(links, _)
            | Self::Loss(links, _)
            | Self::Duplicate(links, _) => Some(links),
            _ => None,
        }
    }

    /// Why it cannot happen in a network of so many nodes, if it cannot.
    pub(super) fn flaw(&self, nodes: usize) -> Option<&'static str> {
        let last = match (self, self.links()) {
            (Self::Loss(_, 101..) | Self::Duplicate(_, 101..), _) => {
                return Some("has a chance of over 100%");
            }
            (Self::Partition(side), _) if side.is_empty() => return Some("names no node"),
            (Self::Partition(side), _) => side.last().copied(),
            (_, Some(links)) => links.from.max(links.to),
            (_, None) => self.node(),
        };
        (last >= Some(nodes)).then_some("names a node that does not exist")
    }

    pub(super) fn parse(words: &[&str]) -> Option<Self> {
        let percent = |word: &str| word.strip_suffix('%')?.parse().ok();
        let (name, rest) = words.split_first()?;
        Some(match (FaultKind::named(name), rest) {
            (Some(FaultKind::Crash), [node]) => Self::Crash(node.parse().ok()?),
            (Some(FaultKind::Pause), [node]) => Self::Pause(node.parse().ok()?),
            (Some(FaultKind::Partition), side) => {
                let side = side.join(" ");
                let nodes = side.split(',').map(|node| node.trim().parse().ok());
                Self::Partition(nodes.collect::<Option<_>>()?)
            }
            (Some(FaultKind::Cut), [links]) => Self::Cut(Links::parse(links)?),
            (Some(kind), [links, amount]) => {
                let links = Links::parse(links)?;
                match kind {
                    FaultKind::Delay => Self::Delay(links, amount.parse().ok()?),
                    FaultKind::Reorder => Self::Reorder(links, amount.parse().ok()?),
                    FaultKind::Loss => Self::Loss(links, percent(amount)?),
                    FaultKind::Duplicate => Self::Duplicate(links, percent(amount)?),
                    _ => return None,
                }
            }
            (None, [node]) => Self::Custom((*name).into(), node.parse().ok()?),
            _ => return None,
        })
    }
}

impl fmt::Display for Links {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] =
            [self.from, self.to].map(|end| end.map_or("*".into(), |node| node.to_string()));
        write!(f, "{from}>{to}")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crash(node) => write!(f, "crash {node}"),
            Self::Pause(node) => write!(f, "pause {node}"),
            Self::Partition(side) => {
                let side = Vec::from_iter(side.iter().map(usize::to_string));
                write!(f, "partition {}", side.join(","))
            }
            Self::Cut(links) => write!(f, "cut {links}"),
            Self::Delay(links, ticks) => write!(f, "delay {links} {ticks}"),
            Self::Reorder(links, ticks) => write!(f, "reorder {links} {ticks}"),
            Self::Loss(links, percent) => write!(f, "loss {links} {percent}%"),
            Self::Duplicate(links, percent) => write!(f, "duplicate {links} {percent}%"),
            Self::Custom(name, node) => write!(f, "{name} {node}"),
        }
    }
}
