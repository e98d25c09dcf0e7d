//! Makes single runs of a scenario, on any thread.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::draw::{Adversary, Menu};
use crate::harness::network::node::Node;
use crate::harness::network::report::{Cause, Counterexample, ScenarioError};
use crate::harness::network::run::{Answer, Check, Network};
use crate::harness::network::script::Script;
use crate::harness::network::system::System;
use crate::harness::network::timeline::Timeline;

/// A scenario whose settings have been checked.
pub(super) struct Runs<N: Node> {
    pub(super) system: Arc<System<N>>,
    pub(super) checks: Vec<Check<N>>,
    pub(super) menu: Menu,
    pub(super) time_limit: Duration,
}

/// How one run went.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) failure: Option<Box<Counterexample>>,
    pub(super) events: u64,
    pub(super) marks: Vec<&'static str>,
    digest: u64,
}

impl<N: Node> Runs<N> {
    pub(super) fn network(
        &self,
        script: Script,
        keeps_timeline: bool,
    ) -> Result<Network<N>, ScenarioError> {
        let mut network = Network::new(
            self.system.clone(),
            &self.checks,
            script.seed,
            keeps_timeline,
        );
        for (fault, ticks) in script.faults {
            network.inject(fault, ticks)?;
        }
        Ok(network)
    }

    /// Runs a seed with the faults that it draws, and keeps `drawn` up to date with them.
    pub(super) fn explore(&self, seed: u64, drawn: &Mutex<Script>) -> Trial {
        let (adversary, faults) = (Adversary::new(&self.menu, seed), Vec::new());
        self.extend(Script { seed, faults }, adversary, u64::MAX, drawn)
    }

    /// Runs a script with further faults, up to the tick `horizon`, and keeps `drawn` up to date.
    pub(super) fn extend(
        &self,
        mut script: Script,
        mut adversary: Adversary,
        horizon: u64,
        drawn: &Mutex<Script>,
    ) -> Trial {
        script.faults.extend(adversary.opening());
        drawn.lock().clone_from(&script);
        self.conclude(script, false, horizon, &mut |node, milestone, now| {
            let answer = adversary.answer(node, milestone, now)?;
            drawn.lock().faults.push(answer.clone());
            Some(answer)
        })
    }

    /// Runs a script that was drawn or shrunk, up to the tick `horizon`.
    pub(super) fn repeat(&self, script: Script, keeps_timeline: bool, horizon: u64) -> Trial {
        self.conclude(script, keeps_timeline, horizon, &mut |_, _, _| None)
    }

    fn conclude(
        &self,
        script: Script,
        keeps_timeline: bool,
        horizon: u64,
        answer: Answer,
    ) -> Trial {
        let network = self.network(script, keeps_timeline);
        let mut network = network.expect("faults are drawn and shrunk within their limits");
        Trial {
            failure: network.conclude(horizon, answer).err(),
            events: network.events,
            digest: network.digest,
            marks: network.into_marks(),
        }
    }

    pub(super) fn timed_out(&self, script: Script) -> ScenarioError {
        ScenarioError::Failed(Box::new(Counterexample {
            seed: script.seed,
            script,
            cause: Cause::TimeLimit(self.time_limit),
            message: None,
            time: None,
            timeline: Timeline::default(),
            nodes: Vec::new(),
        }))
    }
}

impl Trial {
    /// For a trial that is known to have failed.
    pub(super) fn counterexample(&self) -> &Counterexample {
        self.failure.as_ref().expect("only failures are explained")
    }

    /// Whether both had their events at the same times, and ended alike.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        let cause = |trial: &Self| trial.failure.as_ref().map(|failure| failure.cause);
        (self.digest, self.events, cause(self)) == (other.digest, other.events, cause(other))
    }
}
