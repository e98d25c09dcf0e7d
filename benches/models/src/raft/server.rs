//! Raft's elections and log replication, for any scheduler. An entry is only its term.

use rand::{Rng, RngExt};

pub const SERVERS: usize = 5;
pub const MILLISECOND: u64 = 1_000_000;
pub const LEAST_LATENCY: u64 = MILLISECOND / 2;
pub const HEARTBEAT: u64 = 50 * MILLISECOND;

#[derive(Clone)]
pub enum Message {
    /// With the term of the candidate's last entry, and the length of its log.
    Canvass((u32, usize)),
    Vote,
    /// `entries` follow the first `start` of the log, the last of which is `previous`.
    Append {
        start: usize,
        previous: u32,
        entries: Vec<u32>,
        committed: usize,
    },
    Matched(usize),
    /// The leader should go back to here.
    Rejected(usize),
}

#[derive(Clone)]
pub enum Event {
    Receive {
        from: usize,
        term: u32,
        message: Message,
    },
    ElectionTimeout,
    /// A leader takes its clients' commands, and sends what each follower lacks.
    Heartbeat,
}

/// What a server needs of a scheduler. No timer falls due together with a message, since a timer
/// that is moved and one that is re-armed would take different places in that tie.
pub trait Host {
    fn now(&self) -> u64;
    fn rng(&mut self) -> &mut impl Rng;
    fn send(&mut self, to: usize, event: Event, time: u64);
    /// Starts the election timer, or moves it.
    fn time_out_at(&mut self, time: u64);
    fn start_heartbeats(&mut self, first: u64);
    fn stop_heartbeats(&mut self);
}

#[derive(Clone)]
enum Role {
    Follower,
    Candidate {
        votes: usize,
    },
    Leader {
        next: [usize; SERVERS],
        matched: [usize; SERVERS],
    },
}

#[derive(Clone)]
pub struct Server {
    id: usize,
    role: Role,
    pub term: u32,
    has_voted: bool,
    /// It starts with an entry of term 0, so that there is always a last one.
    log: Vec<u32>,
    pub committed: usize,
}

impl Server {
    pub fn new(id: usize) -> Self {
        Self {
            id,
            role: Role::Follower,
            term: 0,
            has_voted: false,
            log: vec![0],
            committed: 1,
        }
    }

    #[inline(always)]
    pub fn on(&mut self, event: Event, host: &mut impl Host) {
        match event {
            Event::Receive {
                from,
                term,
                message,
            } => {
                if term > self.term {
                    self.begin_term(term, host);
                }
                if term == self.term {
                    self.receive(from, message, host);
                }
            }
            Event::ElectionTimeout => {
                // A leader gets here too, when it has lost touch with all its followers.
                self.begin_term(self.term + 1, host);
                (self.role, self.has_voted) = (Role::Candidate { votes: 1 }, true);
                for peer in self.peers() {
                    self.send(peer, Message::Canvass(self.progress()), host);
                }
                Self::wait(host);
            }
            Event::Heartbeat => {
                let Role::Leader { next, .. } = self.role else {
                    unreachable!("only leaders beat")
                };
                let commands = host.rng().random_range(0..3);
                self.log.extend(std::iter::repeat_n(self.term, commands));
                for peer in self.peers() {
                    let start = next[peer];
                    let append = Message::Append {
                        start,
                        previous: self.log[start - 1],
                        entries: self.log[start..].to_vec(),
                        committed: self.committed,
                    };
                    self.send(peer, append, host);
                }
            }
        }
    }

    fn receive(&mut self, from: usize, message: Message, host: &mut impl Host) {
        let own_progress = self.progress();
        match (message, &mut self.role) {
            (Message::Canvass(progress), _) if !self.has_voted && progress >= own_progress => {
                self.has_voted = true;
                self.send(from, Message::Vote, host);
            }
            (Message::Vote, Role::Candidate { votes }) => {
                *votes += 1;
                if *votes > SERVERS / 2 {
                    let (next, matched) = ([self.log.len(); SERVERS], [1; SERVERS]);
                    self.role = Role::Leader { next, matched };
                    host.start_heartbeats(host.now() + 2);
                }
            }
            (
                Message::Append {
                    start,
                    previous,
                    entries,
                    committed,
                },
                role,
            ) => {
                *role = Role::Follower;
                let reply = if self.log.get(start - 1) == Some(&previous) {
                    // Appends are too far apart to overtake each other, so this one is the newest.
                    self.log.truncate(start);
                    self.log.extend(entries);
                    self.committed = self.committed.max(committed);
                    Message::Matched(self.log.len())
                } else {
                    Message::Rejected(self.committed)
                };
                self.send(from, reply, host);
            }
            (Message::Matched(length), Role::Leader { next, matched }) => {
                (next[from], matched[from], matched[self.id]) = (length, length, self.log.len());
                let mut lengths = *matched;
                lengths.sort_unstable();
                if self.log[lengths[SERVERS / 2] - 1] == self.term {
                    self.committed = lengths[SERVERS / 2];
                }
            }
            (Message::Rejected(length), Role::Leader { next, .. }) => next[from] = length,
            _ => return,
        }
        Self::wait(host);
    }

    fn begin_term(&mut self, term: u32, host: &mut impl Host) {
        if let Role::Leader { .. } = self.role {
            host.stop_heartbeats();
        }
        (self.term, self.role, self.has_voted) = (term, Role::Follower, false);
    }

    /// Puts the next election off, to a time that is 1 modulo 4.
    fn wait(host: &mut impl Host) {
        let patience = host
            .rng()
            .random_range(150 * MILLISECOND..300 * MILLISECOND);
        host.time_out_at((host.now() + patience) & !3 | 1);
    }

    /// One message in twenty is lost. The others arrive at a multiple of 4.
    fn send(&self, to: usize, message: Message, host: &mut impl Host) {
        if !host.rng().random_ratio(1, 20) {
            let latency = host.rng().random_range(LEAST_LATENCY..10 * MILLISECOND);
            let event = Event::Receive {
                from: self.id,
                term: self.term,
                message,
            };
            host.send(to, event, (host.now() + latency).next_multiple_of(4));
        }
    }

    fn progress(&self) -> (u32, usize) {
        (self.log[self.log.len() - 1], self.log.len())
    }

    fn peers(&self) -> impl Iterator<Item = usize> + use<> {
        let id = self.id;
        (0..SERVERS).filter(move |&peer| peer != id)
    }
}
