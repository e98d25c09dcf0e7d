//! The model: a gate is an entity, and a change on a wire is an event.

use std::ops::Range;

use cotick::{Context, Entity, EntityId, World, after};

use super::circuit::{Binary, Circuit, Word};

/// Every gate's delay, and so the model's lookahead.
pub const DELAY: u64 = 1;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Set {
        pin: u32,
        value: Word,
    },
    /// Until this comes, the gate only takes note of its pins.
    PowerUp,
}

#[derive(Clone, Debug)]
pub struct Gate {
    pub output: Word,
    pins: Pins,
    fanout: Range<u32>,
    powered: bool,
}

#[derive(Clone, Debug)]
enum Pins {
    Two(Binary, [Word; 2]),
    Many(Box<[Word]>),
}

impl Gate {
    /// The gate of a net, with all wires at 0.
    pub fn new(circuit: &Circuit, id: usize) -> Self {
        let net = &circuit.nets[id];
        Self {
            output: 0,
            pins: match Binary::of(net) {
                Some(function) => Pins::Two(function, [0; 2]),
                None => Pins::Many(vec![0; net.inputs.len()].into()),
            },
            fanout: circuit.fanouts[id].clone(),
            powered: false,
        }
    }

    /// Makes it a primary input, which passes on what is put on its pin 0.
    pub fn make_input(&mut self) {
        self.pins = Pins::Two(Binary::BUFFER, [0; 2]);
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
        match (event, &mut self.pins) {
            (Event::Set { pin, value }, Pins::Two(_, pins)) => pins[pin as usize] = value,
            (Event::Set { pin, value }, Pins::Many(pins)) => pins[pin as usize] = value,
            (Event::PowerUp, _) => self.powered = true,
        }
        // A gate looks at its pins once they have all changed. If it answered each change, pulses of
        // no width could double in number at every gate.
        if !self.powered || !cx.is_last_in_batch() {
            return;
        }

        let circuit = *cx.world();
        let value = match &self.pins {
            Pins::Two(function, [a, b]) => function.evaluate(*a, *b),
            Pins::Many(pins) => {
                let net = &circuit.nets[cx.id().index() as usize];
                net.cover.evaluate(|pin| pins[pin])
            }
        };
        if std::mem::replace(&mut self.output, value) != value {
            // Most nets have two readers or so, which is too few for a multicast to pay.
            for reader in circuit.readers(&self.fanout) {
                let (to, pin) = (EntityId::new(reader.gate.into()), reader.pin);
                cx.send(to, Event::Set { pin, value }, after(DELAY));
            }
        }
    }
}
