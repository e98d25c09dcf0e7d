//! The listing of who waits for what.

use std::collections::BTreeMap;

use super::error::Waiting;
use super::runtime::Runtime;
use super::scheduler::Target;
use super::task::State;
use super::timers::Sleeper;
use crate::Time;

/// By process, in the order that they were spawned.
pub(super) fn list<T: Time>(runtime: &Runtime) -> Vec<Waiting> {
    let (scheduler, objects) = (&runtime.scheduler, &runtime.objects);
    let (mut waits, mut ends) = (Vec::new(), BTreeMap::new());
    let time = |end| format!("time {:?}", T::from_ordinal(end));
    let describe = |target| match target {
        Target::Time => "its next turn".into(),
        Target::Never => "an infinite time".into(),
        Target::Object(index) => objects.label(index),
        Target::Preemption(index) => format!("a preemption of {}", objects.label(index)),
        Target::Process(task) => format!("process {}", scheduler.tasks[task].label()),
        Target::Signal => "a signal".into(),
        Target::Interrupt => "an interrupt".into(),
        Target::Idle => "the others to be idle".into(),
    };
    for (end, sleeper) in scheduler.sleepers() {
        match sleeper {
            Sleeper::Task(task) => waits.push((&scheduler.tasks[task], time(end))),
            Sleeper::Wait(wait) => drop(ends.insert(wait, time(end))),
        }
    }
    for id in scheduler.waits.indices() {
        let wait = &scheduler.waits[id];
        if !wait.is_woken {
            let target = ends.remove(&id).unwrap_or_else(|| describe(wait.target));
            waits.push((&scheduler.tasks[wait.task], target));
        }
    }
    waits.retain(|(task, _)| task.state == State::Alive);
    waits.sort_by(|left, right| (left.0.number, &left.1).cmp(&(right.0.number, &right.1)));
    let listed = waits.into_iter().map(|(task, target)| Waiting {
        process: task.label(),
        target,
    });
    listed.collect()
}
