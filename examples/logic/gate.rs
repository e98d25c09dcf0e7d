//! The model: a gate is an entity, and a change on a wire is an event.

use std::ops::Range;

use cotick::{Context, Entity, EntityId, World, after};

use crate::circuit::{Binary, Circuit, Word};

/// Every gate's delay, and so the model's lookahead.
pub const DELAY: u64 = 1;

/// Pins change in phase 0, and a gate looks at them once they all have. If it answered each
/// change, pulses of no width could double in number at every gate.
pub const EVALUATE_PHASE: u8 = 1;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Set { pin: u32, value: Word },
    Evaluate,
}

#[derive(Debug)]
pub struct Gate {
    pub output: Word,
    pins: Pins,
    fanout: Range<u32>,
    /// Whether an `Evaluate` is on its way.
    due: bool,
}

#[derive(Debug)]
enum Pins {
    Two(Binary, [Word; 2]),
    Many(Box<[Word]>),
}

impl Gate {
    /// The gate of a net, with all wires at 0. It waits for a first `Evaluate`.
    pub fn new(circuit: &Circuit, id: usize) -> Self {
        let net = &circuit.nets[id];
        Self {
            output: 0,
            pins: match Binary::of(net) {
                Some(function) => Pins::Two(function, [0; 2]),
                None => Pins::Many(vec![0; net.inputs.len()].into()),
            },
            fanout: circuit.fanouts[id].clone(),
            due: true,
        }
    }

    /// Makes it a primary input, which passes on what is put on its pin 0.
    pub fn make_input(&mut self) {
        self.pins = Pins::Two(Binary::BUFFER, [0; 2]);
    }

    /// Returns whether the output may have to change.
    #[inline]
    fn set(&mut self, pin: usize, value: Word) -> bool {
        match &mut self.pins {
            Pins::Two(function, pins) => {
                pins[pin] = value;
                function.evaluate(pins[0], pins[1]) != self.output
            }
            Pins::Many(pins) => {
                pins[pin] = value;
                true
            }
        }
    }
}

impl World for &Circuit {
    type Time = u64;
    type Record = ();
}

impl<'a> Entity<&'a Circuit> for Gate {
    type Event = Event;

    #[inline]
    fn handle(&mut self, event: Event, cx: &mut Context<Self, &'a Circuit>) {
        let circuit = *cx.world();
        match event {
            Event::Set { pin, value } => {
                if self.set(pin as usize, value) && !self.due {
                    self.due = true;
                    cx.schedule(Event::Evaluate, after(0).phase(EVALUATE_PHASE));
                }
            }
            Event::Evaluate => {
                self.due = false;
                let value = match &self.pins {
                    Pins::Two(function, [a, b]) => function.evaluate(*a, *b),
                    Pins::Many(pins) => {
                        let net = &circuit.nets[cx.id().index() as usize];
                        net.cover.evaluate(|pin| pins[pin])
                    }
                };
                if std::mem::replace(&mut self.output, value) != value {
                    for reader in circuit.readers(&self.fanout) {
                        let (to, pin) = (EntityId::new(reader.gate.into()), reader.pin);
                        cx.send(to, Event::Set { pin, value }, after(DELAY));
                    }
                }
            }
        }
    }
}
