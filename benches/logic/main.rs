//! The `logic` example beside a plain serial event-driven simulator, in time for each vector.
//!
//! Both have unit delays and 64 vectors to a word, and evaluate a gate with the same code. If
//! `COTICK_CIRCUITS` names the folder of the EPFL `adder.blif` and `multiplier.blif`, they run too.

#![allow(dead_code, reason = "the example's modules serve its command too")]

#[path = "../../examples/logic/blif.rs"]
mod blif;
#[path = "../../examples/logic/circuit.rs"]
mod circuit;
#[path = "../../examples/logic/gate.rs"]
mod gate;
mod multiplier;
mod serial;
#[path = "../../examples/logic/simulator.rs"]
mod simulator;
#[path = "../../examples/logic/text.rs"]
mod text;

use std::path::Path;

use cotick_benches::random::Random;
use cotick_benches::{Case, Sample};

use circuit::{Circuit, Word};
use serial::Serial;
use simulator::Simulator;

/// The bits of the result for two operands, of which the 129th is apart.
type Arithmetic = fn(u128, u128) -> (u128, bool);

#[derive(Clone, Copy)]
struct Workload {
    circuit: &'static Circuit,
    arithmetic: Arithmetic,
    words: usize,
}

impl Workload {
    /// Times random vectors, after a first word that powers the circuit up, and checks them all.
    fn sample(self, mut apply: impl FnMut(&[Word]) -> Vec<Word>) -> Sample {
        let mut random = Random(1);
        let pins = 0..self.circuit.inputs.len();
        let inputs: Vec<Vec<_>> = (0..self.words)
            .map(|_| pins.clone().map(|_| random.draw()).collect())
            .collect();
        apply(&vec![0; pins.len()]);
        let mut outputs = Vec::new();
        let sample = Sample::of(|| {
            outputs.extend(inputs.iter().map(|words| apply(words)));
            self.words as u64 * u64::from(Word::BITS)
        });
        for (inputs, outputs) in inputs.iter().zip(&outputs) {
            let (a, b) = inputs.split_at(inputs.len() / 2);
            let (low, carry) = outputs.split_at(outputs.len().min(128));
            for lane in 0..Word::BITS {
                let push = |number, word: &Word| number << 1 | u128::from(word >> lane & 1);
                let [a, b, low, carry] = [a, b, low, carry].map(|bits| bits.iter().rfold(0, push));
                assert_eq!((low, carry == 1), (self.arithmetic)(a, b));
            }
        }
        sample
    }

    fn engine(self, threads: usize) -> Sample {
        let mut simulator = Simulator::new(self.circuit, |gates| gates.threads(threads));
        self.sample(|inputs| simulator.apply(inputs).unwrap())
    }

    fn serial(self) -> Sample {
        let mut serial = Serial::new(self.circuit);
        self.sample(|inputs| serial.apply(inputs))
    }
}

fn case(name: &str, text: &str, arithmetic: Arithmetic, words: usize) -> Case {
    let workload = Workload {
        circuit: Box::leak(Box::new(blif::parse(text).unwrap())),
        arithmetic,
        words,
    };
    Case::new(format!("logic/{name}"))
        .with("cotick, 2 threads", move || workload.engine(2))
        .with("cotick, 1 thread", move || workload.engine(1))
        .with("serial, two lists", move || workload.serial())
}

fn main() {
    let add: Arithmetic = u128::overflowing_add;
    let multiply: Arithmetic = u128::overflowing_mul;
    let mut cases = Vec::new();
    for (bits, words) in [(16, 200), (64, 6)] {
        let name = format!("array-multiplier/{bits}");
        cases.push(case(&name, &multiplier::blif(bits), multiply, words));
    }
    if let Some(folder) = std::env::var_os("COTICK_CIRCUITS") {
        for (name, arithmetic, words) in [("adder", add, 300), ("multiplier", multiply, 8)] {
            let path = Path::new(&folder).join(name).with_extension("blif");
            let text = std::fs::read_to_string(path).expect("COTICK_CIRCUITS has the circuit");
            cases.push(case(&format!("epfl/{name}"), &text, arithmetic, words));
        }
    }
    cotick_benches::run(cases);
}
