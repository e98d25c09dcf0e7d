//! The bugs that can be planted in Raft.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// A node forgets its vote when it restarts.
    ForgetVote,
    /// A node votes for a candidate whose log is behind its own.
    IgnoreLog,
    /// A candidate counts a vote that was given in an earlier term.
    StaleVote,
    /// A leader commits an earlier term's entry as soon as a majority has it.
    CommitOldTerm,
}

const BUGS: [(&str, Bug); 4] = [
    ("forget-vote", Bug::ForgetVote),
    ("ignore-log", Bug::IgnoreLog),
    ("stale-vote", Bug::StaleVote),
    ("commit-old-term", Bug::CommitOldTerm),
];

impl FromStr for Bug {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = BUGS.iter().find(|(own, _)| *own == name);
        let unknown = || format!("the bugs are {}", BUGS.map(|(name, _)| name).join(", "));
        found.map(|&(_, bug)| bug).ok_or_else(unknown)
    }
}
