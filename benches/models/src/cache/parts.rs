//! Cores with private caches, the banks of a shared cache, and memory controllers, for any scheduler.

use crate::random::mix;

pub const CORES: u32 = 128;
const BANKS: u32 = 32;
const CONTROLLERS: u32 = 8;
/// The least number of cycles that a message spends on the mesh.
pub const LINK: u64 = 4;
/// No message is sent further ahead: each core has one miss at a time, and so the queues are bounded.
pub const LONGEST_DELAY: u64 = 2048;

/// In the order in which those of one cycle win arbitration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Message {
    Data { core: u32, line: u32 },
    Read { core: u32, line: u32 },
}

/// The tags of a set-associative cache, each set with its most recent line first.
#[derive(Clone)]
struct Tags<const WAYS: usize>(Vec<[u32; WAYS]>);

impl<const WAYS: usize> Tags<WAYS> {
    fn new(sets: usize) -> Self {
        Self(vec![[u32::MAX; WAYS]; sets])
    }

    fn set(&mut self, line: u32) -> &mut [u32; WAYS] {
        let mask = self.0.len() - 1;
        &mut self.0[line as usize & mask]
    }

    fn hits(&mut self, line: u32) -> bool {
        let set = self.set(line);
        let way = set.iter().position(|&tag| tag == line);
        way.inspect(|&way| set[..=way].rotate_right(1)).is_some()
    }

    fn fill(&mut self, line: u32) {
        let set = self.set(line);
        set.rotate_right(1);
        set[0] = line;
    }
}

#[derive(Clone)]
enum Kind {
    Core { tags: Tags<4>, accesses: u64 },
    Bank { tags: Tags<8> },
    Controller { open_row: u32 },
}

/// Cores are numbered first, then banks, then controllers.
#[derive(Clone)]
pub struct Part {
    id: u32,
    kind: Kind,
    /// The messages of this cycle.
    pub inbox: Vec<Message>,
    free_at: u64,
}

impl Part {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CORES + BANKS + CONTROLLERS).map(|id| {
            let kind = match id {
                ..CORES => Kind::Core {
                    tags: Tags::new(64),
                    accesses: 0,
                },
                _ if id < CORES + BANKS => Kind::Bank {
                    tags: Tags::new(512),
                },
                _ => Kind::Controller { open_row: 0 },
            };
            Self {
                id,
                kind,
                inbox: Vec::new(),
                free_at: 0,
            }
        })
    }

    /// Serves the inbox. `send` takes a receiver, a message and its time.
    #[inline(always)]
    pub fn arbitrate(&mut self, now: u64, mut send: impl FnMut(u32, Message, u64)) {
        self.inbox.sort_unstable();
        for message in self.inbox.drain(..) {
            let (Message::Data { core, line } | Message::Read { core, line }) = message;
            let (to, message, cycles, latency) = match (&mut self.kind, message) {
                (Kind::Core { tags, accesses }, _) => {
                    tags.fill(line);
                    let (line, cycles) = run_to_miss(core, tags, accesses);
                    (bank(line), Message::Read { core, line }, cycles, 0)
                }
                (Kind::Bank { tags }, Message::Data { .. }) => {
                    tags.fill(line / BANKS);
                    (core, message, 1, 0)
                }
                (Kind::Bank { tags }, Message::Read { .. }) => match tags.hits(line / BANKS) {
                    true => (core, Message::Data { core, line }, 2, 8),
                    false => (CORES + BANKS + line % CONTROLLERS, message, 2, 4),
                },
                (Kind::Controller { open_row }, _) => {
                    let is_open = std::mem::replace(open_row, line >> 10) == line >> 10;
                    (
                        bank(line),
                        Message::Data { core, line },
                        4,
                        if is_open { 40 } else { 90 },
                    )
                }
            };
            self.free_at = self.free_at.max(now) + cycles;
            send(
                to,
                message,
                self.free_at + latency + LINK + hops(self.id, to),
            );
        }
    }

    pub fn accesses(&self) -> u64 {
        match self.kind {
            Kind::Core { accesses, .. } => accesses,
            _ => 0,
        }
    }
}

/// Runs a core's program up to its next miss, and gives that line and the cycles that have passed.
fn run_to_miss(core: u32, tags: &mut Tags<4>, accesses: &mut u64) -> (u32, u64) {
    let mut cycles = 0;
    loop {
        *accesses += 1;
        cycles += 2;
        let x = mix(u64::from(core) << 40 | *accesses);
        let line = match x % 64 {
            0 => (x >> 40) as u32,
            1..8 => (x >> 49) as u32,
            _ => (core + 1) << 24 | (x >> 57) as u32,
        };
        if !tags.hits(line) {
            return (line, cycles);
        }
    }
}

fn bank(line: u32) -> u32 {
    CORES + line % BANKS
}

/// The distance between two parts on an 8 by 8 mesh.
fn hops(a: u32, b: u32) -> u64 {
    u64::from((a % 8).abs_diff(b % 8) + (a / 8 % 8).abs_diff(b / 8 % 8))
}
