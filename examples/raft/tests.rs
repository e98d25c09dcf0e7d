use cotick::harness::{Cause, ScenarioError};

use crate::bug::Bug;
use crate::scenario::scenario;

const ONE_LEADER: Cause = Cause::Invariant("a term has one leader");
const COMMITTED: Cause = Cause::Invariant("committed entries never change");

fn cause(result: Result<(), ScenarioError>) -> Option<Cause> {
    match result {
        Ok(()) => None,
        Err(ScenarioError::Failed(failure)) => Some(failure.cause),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn raft_passes_and_reaches_every_situation() -> Result<(), ScenarioError> {
    scenario(None).explore(0..200).map(drop)
}

#[test]
fn each_bug_fails_a_script_that_raft_passes() {
    for (bug, expected, script) in [
        (
            Bug::ForgetVote,
            ONE_LEADER,
            "seed 219040; crash 2 at 25..25; crash 0 at 43..43; crash 2 at 194..194",
        ),
        (
            Bug::IgnoreLog,
            COMMITTED,
            "seed 839165; partition 1 at 172..310",
        ),
        (Bug::StaleVote, ONE_LEADER, "seed 278; pause 0 at 229..496"),
        (
            Bug::CommitOldTerm,
            COMMITTED,
            "seed 3544; crash 1 at 192..249; pause 2 at 387..482; pause 0 at 496..510; pause 1 at 518..711",
        ),
    ] {
        assert_eq!(cause(scenario(Some(bug)).replay(script)), Some(expected));
        assert_eq!(cause(scenario(None).replay(script)), None);
    }
}

#[test]
#[ignore = "slow without --release"]
fn raft_passes_many_seeds_and_each_bug_is_found_and_shrunk() {
    scenario(None).explore(0..100_000).unwrap();
    for bug in [
        Bug::ForgetVote,
        Bug::IgnoreLog,
        Bug::StaleVote,
        Bug::CommitOldTerm,
    ] {
        let Err(ScenarioError::Failed(failure)) = scenario(Some(bug)).explore(0..20_000) else {
            panic!("{bug:?} was not found")
        };
        assert!(failure.script.faults.len() <= 6, "{failure}");
        let replayed = scenario(Some(bug)).replay(&failure.script.to_string());
        assert_eq!(cause(replayed), Some(failure.cause));
    }
}
