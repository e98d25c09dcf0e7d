//! The listing of who waits for what.

use std::collections::BTreeMap;

use super::error::Waiting;
use super::runtime::Runtime;
use super::scheduler::Target;
use super::task::State;
use crate::Time;

/// By process, in the order that they were spawned.
pub(super) fn list<T: Time>(runtime: &Runtime) -> Vec<Waiting> {
    let (scheduler, objects) = (&runtime.scheduler, &runtime.objects);
    let timers = scheduler.timers.iter();
    let ends = BTreeMap::from_iter(timers.map(|(time, &wait)| (wait as usize, time)));
    let describe = |wait, target| match target {
        Target::Time => match ends.get(&wait) {
            Some(&end) => format!("time {:?}", T::from_ordinal(end)),
            None => "its next turn".into(),
        },
        Target::Never => "an infinite time".into(),
        Target::Object(index) => objects.label(index),
        Target::Preemption(index) => format!("a preemption of {}", objects.label(index)),
        Target::Process(task) => format!("process {}", scheduler.tasks[task as usize].label()),
        Target::Signal => "a signal".into(),
        Target::Interrupt => "an interrupt".into(),
        Target::Idle => "the others to be idle".into(),
    };
    let pending = scheduler.waits.iter().filter(|(_, wait)| !wait.is_woken);
    let mut waits: Vec<_> = pending
        .map(|(id, wait)| (&scheduler.tasks[wait.task as usize], id, wait))
        .filter(|(task, ..)| task.state == State::Alive)
        .collect();
    waits.sort_by_key(|(task, _, wait)| (task.number, wait.serial));
    let listed = waits.into_iter().map(|(task, id, wait)| Waiting {
        process: task.label(),
        target: describe(id, wait.target),
    });
    listed.collect()
}
