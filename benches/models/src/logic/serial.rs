//! The textbook simulator for unit delays, which needs no queue: a list of the nets that change at
//! this tick, and a list of the gates that read them. Gates read their inputs from one array.

use super::circuit::{Binary, Circuit, Word};

pub struct Serial<'a> {
    circuit: &'a Circuit,
    /// The function and input nets of each gate that has one or two.
    binary: Vec<Option<(Binary, [u32; 2])>>,
    values: Vec<Word>,
    changes: Vec<(u32, Word)>,
    due: Vec<u32>,
    is_due: Vec<bool>,
}

impl<'a> Serial<'a> {
    /// For a circuit without loops.
    pub fn new(circuit: &'a Circuit) -> Self {
        let count = circuit.nets.len();
        let binary = circuit.nets.iter().map(|net| {
            let inputs = [*net.inputs.first()?, *net.inputs.last()?];
            Some((Binary::of(net)?, inputs))
        });
        Self {
            circuit,
            binary: binary.collect(),
            values: vec![0; count],
            changes: Vec::new(),
            due: Vec::from_iter((0..count as u32).filter(|net| !circuit.inputs.contains(net))),
            is_due: vec![true; count],
        }
    }

    pub fn apply(&mut self, inputs: &[Word]) -> Vec<Word> {
        let Self {
            circuit,
            binary,
            values,
            changes,
            due,
            is_due,
        } = self;
        changes.extend(circuit.inputs.iter().copied().zip(inputs.iter().copied()));
        while !changes.is_empty() {
            for (net, value) in changes.drain(..) {
                values[net as usize] = value;
                for reader in circuit.readers(&circuit.fanouts[net as usize]) {
                    if !std::mem::replace(&mut is_due[reader.gate as usize], true) {
                        due.push(reader.gate);
                    }
                }
            }
            for gate in due.drain(..) {
                let index = gate as usize;
                let read = |net: u32| values[net as usize];
                let value = match binary[index] {
                    Some((function, [a, b])) => function.evaluate(read(a), read(b)),
                    None => {
                        let net = &circuit.nets[index];
                        net.cover.evaluate(|pin| read(net.inputs[pin]))
                    }
                };
                is_due[index] = false;
                if value != values[index] {
                    changes.push((gate, value));
                }
            }
        }
        Vec::from_iter(circuit.outputs.iter().map(|&net| values[net as usize]))
    }
}
