//! A random model for an `Executor`.

use super::api::{Date, Note, Reply, Runner};
use super::clock::Clock;
use super::dates::{arrival_time, date};
use super::dice::{Dice, digest};
use super::entity::panic_quietly;
use super::model::{Feature, Model};
use super::pacer::Pacer;

#[derive(Clone)]
pub struct Job {
    /// Boxed, for a sanitizer to see it lost or freed twice.
    pub tag: Box<u64>,
    fuel: u64,
}

impl Job {
    fn new(dice: &mut Dice, fuel: u64) -> Self {
        let tag = Box::new(dice.roll() >> 32);
        Self { tag, fuel }
    }
}

pub trait JobContext<T: Clock> {
    fn now(&self) -> (T, u8);
    fn schedule(&mut self, job: Job, date: Date<T>);
    fn stop(&mut self);
}

pub trait JobOwner<T: Clock>: Runner<Job, T> {
    fn schedule(&mut self, job: Job, date: Date<T>) -> Reply<(), T>;
    /// The wrapping sum of all handlers' results, since only a step gives them in order.
    fn total(&self) -> u64;
}

pub fn handle<T: Clock>(model: Model, job: Job, cx: &mut impl JobContext<T>) -> u64 {
    let mut dice = Dice(digest((*job.tag, cx.now())));
    let mut fuel = job.fuel;
    while fuel > 0 {
        let share = if dice.one_in(4) {
            dice.below(fuel)
        } else {
            fuel - 1
        };
        fuel -= share + 1;
        let date = date(&mut dice, model, cx.now().0, 0);
        cx.schedule(Job::new(&mut dice, share), date);
    }
    if model.has(Feature::Stop) && dice.one_in(64) {
        cx.stop();
    }
    if model.has(Feature::Panics) && dice.one_in(64) {
        panic_quietly(*job.tag);
    }
    dice.roll()
}

pub fn play<T: Clock, O: JobOwner<T>>(model: Model, owner: &mut O, pacing: u64) -> Vec<Note<T>> {
    let (mut notes, mut replies, mut tickets) = (Vec::new(), Vec::new(), Vec::new());
    let mut dice = Dice(model.seed);
    let mut meddle = |owner: &mut O| {
        let (job, now) = (Job::new(&mut dice, model.fuel), owner.clock());
        match dice.below(8) {
            0..3 if model.has(Feature::Outside) => {
                tickets.push(owner.enqueue(job, arrival_time(&mut dice, model, now)));
            }
            3 if !tickets.is_empty() => {
                let job = dice.take(&mut tickets).and_then(|key| owner.withdraw(key));
                replies.push(Note::Cancelled(job.map(|job| *job.tag)));
            }
            _ => {
                let reply = owner.schedule(job, date(&mut dice, model, now, 0));
                replies.extend(reply.err().map(Note::Refused));
            }
        }
    };
    let mut pacer = Pacer::new(model, pacing);
    for stage in 0..model.stages {
        (0..=model.width / (3 * stage + 1)).for_each(|_| meddle(owner));
        pacer.run_stage(stage, owner, &mut notes, &mut meddle);
        notes.push(Note::Result(owner.total()));
    }
    notes.append(&mut replies);
    notes
}
