//! Single enqueues and dequeues at one time, through a linearizability checker.

use todc_utils::linearizability::WGLChecker;
use todc_utils::linearizability::history::{Action, History};
use todc_utils::specifications::Specification;

use super::history::{Breach, Call, Op, Violation};

struct Fifo;

impl Specification for Fifo {
    type State = Vec<u64>;
    type Operation = Op;

    fn init() -> Vec<u64> {
        Vec::new()
    }

    fn apply(op: &Op, ids: &Vec<u64>) -> (bool, Vec<u64>) {
        match *op {
            Op::Enqueue((_, id)) => (true, [ids, &[id][..]].concat()),
            Op::Dequeue(event) => {
                let rest = ids.get(1..).unwrap_or_default();
                (
                    event.map(|(_, id)| id) == ids.first().copied(),
                    rest.to_vec(),
                )
            }
            _ => unreachable!("these histories have only single enqueues and dequeues"),
        }
    }
}

/// Its cost grows exponentially with the calls that overlap, so histories must be short.
pub fn check(calls: &[Call]) -> Result<(), Violation> {
    let mut actions = Vec::new();
    for Call {
        thread,
        start,
        end,
        op,
    } in calls
    {
        actions.push((start, (*thread, Action::Call(op.clone()))));
        actions.push((end, (*thread, Action::Response(op.clone()))));
    }
    actions.sort_by_key(|&(stamp, _)| stamp);
    let history = History::from_actions(actions.into_iter().map(|(_, action)| action).collect());
    if WGLChecker::<Fifo>::is_linearizable(history) {
        return Ok(());
    }
    let lines: Vec<_> = calls.iter().map(|call| format!("{call:?}")).collect();
    Breach::NotLinearizable.because(lines.join("\n  "))
}
