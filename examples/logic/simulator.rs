//! Applies vectors to the gates, and runs until they settle or are seen not to.

use std::fmt;

use cotick::{EntityId, Simulation, Stats, after};

use super::circuit::{Circuit, Word};
use super::gate::{DELAY, Event, Gate};

/// A circuit with loops may take exponentially long to repeat a state. It is given up on after
/// this many laps, once it has also run [`Simulator::patience`] events for one vector.
const MOST_LAPS: u64 = 16;

type Gates<'a> = Simulation<Gate, &'a Circuit>;

#[derive(Debug)]
pub struct Simulator<'a> {
    gates: Gates<'a>,
    circuit: &'a Circuit,
    /// The loops and all that drives them. The other nets settle if these do.
    watched: Vec<u32>,
    /// Long enough for those to settle if the loops were cut.
    lap: u64,
    /// The events that a vector may cause before it can be given up on.
    pub patience: u64,
    powered: bool,
}

#[derive(Debug)]
pub enum Error {
    /// The circuit came back to an earlier state.
    Oscillates {
        net: String,
    },
    GaveUp {
        net: String,
        delays: u64,
    },
    Engine(cotick::Error),
}

impl<'a> Simulator<'a> {
    /// `configure` chooses the threads.
    pub fn new(circuit: &'a Circuit, configure: impl FnOnce(Gates<'a>) -> Gates<'a>) -> Self {
        let mut gates = configure(Simulation::with_world(circuit).lookahead(DELAY));
        gates.extend((0..circuit.nets.len()).map(|id| Gate::new(circuit, id)));
        for &input in &circuit.inputs {
            gates[entity(input)].make_input();
        }
        let watched = circuit.cone(&circuit.feedback);
        let levels = watched.iter().map(|&net| circuit.levels[net as usize]);
        let depth = levels.max().unwrap_or(0);
        Self {
            gates,
            circuit,
            watched,
            lap: (u64::from(depth) + 2) * DELAY,
            patience: 1 << 22,
            powered: false,
        }
    }

    /// Sets the inputs, and returns the outputs once nothing changes any more.
    pub fn apply(&mut self, inputs: &[Word]) -> Result<Vec<Word>, Error> {
        let start = self.gates.now() + DELAY;
        self.gates.run_until(start)?;
        for (&input, &value) in self.circuit.inputs.iter().zip(inputs) {
            let event = Event::Set { pin: 0, value };
            self.gates.send(entity(input), event, start)?;
        }
        if !std::mem::replace(&mut self.powered, true) {
            self.power_up()?;
        }
        if !self.watched.is_empty() {
            self.settle_loops()?;
        }
        self.gates.run()?;
        Ok(self.values(&self.circuit.outputs))
    }

    pub fn stats(&self) -> &Stats {
        self.gates.stats()
    }

    /// Wakes each gate after those that drive it. If all woke at once, a chain of n inverters
    /// would switch n²/2 times, and a latch could race with itself for ever.
    fn power_up(&mut self) -> Result<(), Error> {
        for (net, &level) in (0..).zip(&self.circuit.levels) {
            let when = after(u64::from(level) * DELAY);
            self.gates.send(entity(net), Event::PowerUp, when)?;
        }
        Ok(())
    }

    /// Runs until the loops are still. The `watched` nets' values decide their next ones, so if
    /// they change and yet repeat, they never settle. Brent's method needs only one earlier state.
    fn settle_loops(&mut self) -> Result<(), Error> {
        let (start, events_before) = (self.gates.now(), self.stats().events);
        let mut saved = Vec::new();
        for look in 1u64.. {
            // Wait until as many events as there are nets to read have paid for a look.
            let enough = self.stats().events + self.watched.len() as u64;
            while self.stats().events < enough {
                if self.settles_within(self.lap)? {
                    return Ok(());
                }
            }
            let state = self.values(&self.watched);
            if self.settles_within(DELAY)? || self.values(&self.watched) == state {
                return Ok(());
            } else if state == saved {
                let net = self.restless_net()?;
                return net.map_or(Ok(()), |net| Err(Error::Oscillates { net }));
            } else if look.is_power_of_two() {
                saved = state;
            }
            let is_late = self.gates.now() - start > MOST_LAPS * self.lap;
            if is_late && self.stats().events - events_before > self.patience {
                break;
            }
        }
        let delays = (self.gates.now() - start) / DELAY;
        let net = self.restless_net()?;
        net.map_or(Ok(()), |net| Err(Error::GaveUp { net, delays }))
    }

    /// The name of the next net on a loop to change, or `None` if the circuit settles first.
    fn restless_net(&mut self) -> Result<Option<String>, Error> {
        let Circuit { feedback, nets, .. } = self.circuit;
        let before = self.values(feedback);
        while !self.settles_within(DELAY)? {
            let now = self.values(feedback);
            if let Some(changed) = now.iter().zip(&before).position(|(now, was)| now != was) {
                return Ok(Some(nets[feedback[changed] as usize].name.clone()));
            }
        }
        Ok(None)
    }

    fn settles_within(&mut self, delay: u64) -> Result<bool, Error> {
        self.gates.run_until(self.gates.now() + delay)?;
        Ok(self.gates.next_time().is_none())
    }

    fn values(&self, nets: &[u32]) -> Vec<Word> {
        let value = |&net| self.gates[entity(net)].output;
        nets.iter().map(value).collect()
    }
}

fn entity(net: u32) -> EntityId {
    EntityId::new(net.into())
}

impl<E: Into<cotick::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Engine(error.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Oscillates { net } => {
                write!(f, "the circuit never settles: net `{net}` oscillates")
            }
            Self::GaveUp { net, delays } => write!(
                f,
                "the circuit does not settle: net `{net}` still changes after {delays} gate delays"
            ),
            Self::Engine(error) => error.fmt(f),
        }
    }
}
