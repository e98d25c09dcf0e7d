//! Raft's election and replication, with bugs that can be planted. A tick is a millisecond.

use rand::RngExt;

use super::bug::Bug;
use super::message::{Entry, Message, Position};
use super::{Node, NodeContext};

const HEARTBEAT: u64 = 50;
const ELECTION_TIMEOUT: std::ops::Range<u64> = 150..300;

pub const ELECTED: &str = "becomes leader";
pub const DEPOSED: &str = "steps down as leader";
pub const OVERWRITTEN: &str = "drops entries that conflict";
pub const RECOVERED: &str = "restarts with a vote on disk";

/// What Raft must keep through a crash.
#[derive(Clone, Debug, Default)]
pub struct Durable {
    term: u64,
    vote: Option<usize>,
    log: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    Election,
    Heartbeat,
}

#[derive(Debug)]
enum Role {
    Follower,
    Candidate { voters: Vec<usize> },
    Leader(Vec<Progress>),
}

/// What a leader knows of one follower's log.
#[derive(Clone, Copy, Debug)]
struct Progress {
    next: usize,
    agreed: usize,
}

#[derive(Debug)]
pub struct Raft {
    pub term: u64,
    pub log: Vec<Entry>,
    commit: usize,
    vote: Option<usize>,
    role: Role,
    bug: Option<Bug>,
}

impl Raft {
    pub fn start(bug: Option<Bug>, cx: &mut NodeContext<Self>) -> Self {
        let Durable { term, vote, log } = cx.disk().clone();
        if vote.is_some() {
            cx.mark(RECOVERED);
        }
        await_leader(cx);
        let vote = vote.filter(|_| bug != Some(Bug::ForgetVote));
        Self {
            term,
            log,
            commit: 0,
            vote,
            role: Role::Follower,
            bug,
        }
    }

    pub fn is_leader(&self) -> bool {
        matches!(self.role, Role::Leader(_))
    }

    pub fn committed(&self) -> &[Entry] {
        // With a bug, committed entries can be dropped.
        &self.log[..self.commit.min(self.log.len())]
    }

    /// Takes a client's command, if this node leads.
    pub fn propose(&mut self, command: Option<u64>, cx: &mut NodeContext<Self>) {
        if self.is_leader() {
            let term = self.term;
            self.write(self.log.len(), Entry { term, command }, cx);
            self.replicate(cx);
        }
    }

    fn position(&self, length: usize) -> Position {
        (
            self.log[..length].last().map_or(0, |entry| entry.term),
            length,
        )
    }

    fn set_vote(&mut self, term: u64, vote: Option<usize>, cx: &mut NodeContext<Self>) {
        (self.term, self.vote) = (term, vote);
        (cx.disk().term, cx.disk().vote) = (term, vote);
    }

    fn write(&mut self, index: usize, entry: Entry, cx: &mut NodeContext<Self>) {
        if index < self.log.len() {
            cx.mark(OVERWRITTEN);
        }
        for log in [&mut self.log, &mut cx.disk().log] {
            log.truncate(index);
            log.push(entry);
        }
    }

    fn follow(&mut self, cx: &mut NodeContext<Self>) {
        if self.is_leader() {
            cx.mark(DEPOSED);
            cx.cancel_timer(Timer::Heartbeat);
            await_leader(cx);
        }
        self.role = Role::Follower;
    }

    fn count_vote(&mut self, voter: usize, cx: &mut NodeContext<Self>) {
        let Role::Candidate { voters } = &mut self.role else {
            return;
        };
        if !voters.contains(&voter) {
            voters.push(voter);
        }
        if voters.len() > cx.node_count() / 2 {
            cx.mark(ELECTED);
            cx.cancel_timer(Timer::Election);
            let progress = Progress {
                next: self.log.len(),
                agreed: 0,
            };
            self.role = Role::Leader(vec![progress; cx.node_count()]);
            self.propose(None, cx);
        }
    }

    fn replicate(&self, cx: &mut NodeContext<Self>) {
        cx.peers().for_each(|peer| self.send_entry(peer, cx));
        cx.set_timer(Timer::Heartbeat, HEARTBEAT);
    }

    fn send_entry(&self, peer: usize, cx: &mut NodeContext<Self>) {
        let Role::Leader(followers) = &self.role else {
            return;
        };
        let (term, commit, next) = (self.term, self.commit, followers[peer].next);
        let (at, entry) = (self.position(next), self.log.get(next).copied());
        cx.send(
            peer,
            Message::Append {
                term,
                at,
                entry,
                commit,
            },
        );
    }

    /// Returns the reply.
    fn append(
        &mut self,
        at: Position,
        entry: Option<Entry>,
        commit: usize,
        cx: &mut NodeContext<Self>,
    ) -> Message {
        let (term, index) = (self.term, at.1);
        if index > self.log.len() || self.position(index) != at {
            let length = self.log.len().min(index - 1);
            return Message::Refuse { term, length };
        }
        if let Some(entry) = entry
            && self.log.get(index).is_none_or(|own| own.term != entry.term)
        {
            self.write(index, entry, cx);
        }
        let length = index + usize::from(entry.is_some());
        self.commit = self.commit.max(commit.min(length));
        Message::Accept { term, length }
    }

    fn note_accepted(&mut self, peer: usize, length: usize, cx: &mut NodeContext<Self>) {
        let Role::Leader(followers) = &mut self.role else {
            return;
        };
        if length <= followers[peer].agreed {
            return;
        }
        followers[peer] = Progress {
            next: length,
            agreed: length,
        };
        let copies = 1 + followers
            .iter()
            .filter(|other| other.agreed >= length)
            .count();
        let is_own = self.position(length).0 == self.term;
        if copies > cx.node_count() / 2 && (is_own || self.bug == Some(Bug::CommitOldTerm)) {
            self.commit = self.commit.max(length);
        }
        if length < self.log.len() {
            self.send_entry(peer, cx);
        }
    }

    fn note_refused(&mut self, peer: usize, length: usize, cx: &mut NodeContext<Self>) {
        if let Role::Leader(followers) = &mut self.role
            && (followers[peer].agreed..followers[peer].next).contains(&length)
        {
            followers[peer].next = length;
            self.send_entry(peer, cx);
        }
    }
}

impl Node for Raft {
    type Message = Message;
    type Timer = Timer;
    type Disk = Durable;

    fn receive(&mut self, from: usize, message: Message, cx: &mut NodeContext<Self>) {
        let term = message.term();
        if term > self.term {
            self.set_vote(term, None, cx);
            self.follow(cx);
        }
        match message {
            Message::Vote { .. } if term == self.term || self.bug == Some(Bug::StaleVote) => {
                self.count_vote(from, cx);
            }
            Message::Append { .. } if term < self.term => {
                // This tells an old leader of the new term. A new one ignores it, for its length.
                let (term, length) = (self.term, usize::MAX);
                cx.send(from, Message::Refuse { term, length });
            }
            Message::AskVote { end, .. } if term == self.term => {
                let is_current = end >= self.position(self.log.len());
                if self.vote.is_none_or(|vote| vote == from)
                    && (is_current || self.bug == Some(Bug::IgnoreLog))
                {
                    self.set_vote(term, Some(from), cx);
                    await_leader(cx);
                    cx.send(from, Message::Vote { term });
                }
            }
            Message::Append {
                at, entry, commit, ..
            } => {
                self.follow(cx);
                await_leader(cx);
                let reply = self.append(at, entry, commit, cx);
                cx.send(from, reply);
            }
            Message::Accept { length, .. } if term == self.term => {
                self.note_accepted(from, length, cx)
            }
            Message::Refuse { length, .. } if term == self.term => {
                self.note_refused(from, length, cx)
            }
            _ => {}
        }
    }

    fn wake(&mut self, timer: Timer, cx: &mut NodeContext<Self>) {
        if timer == Timer::Heartbeat {
            return self.replicate(cx);
        }
        self.set_vote(self.term + 1, Some(cx.id()), cx);
        self.role = Role::Candidate { voters: Vec::new() };
        await_leader(cx);
        let (term, end) = (self.term, self.position(self.log.len()));
        cx.peers()
            .for_each(|peer| cx.send(peer, Message::AskVote { term, end }));
        self.count_vote(cx.id(), cx);
    }
}

fn await_leader(cx: &mut NodeContext<Raft>) {
    let timeout = cx.rng().random_range(ELECTION_TIMEOUT);
    cx.set_timer(Timer::Election, timeout);
}
