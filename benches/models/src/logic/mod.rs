//! The `logic` example beside a plain serial event-driven simulator.
//!
//! Both have unit delays and 64 vectors to a word, and evaluate a gate with the same code. If
//! `COTICK_CIRCUITS` names the folder of the EPFL `adder.blif` and `multiplier.blif`, they run too.

#![allow(dead_code, reason = "the example's modules serve its command too")]

#[path = "../../../../examples/logic/blif.rs"]
mod blif;
#[path = "../../../../examples/logic/circuit.rs"]
mod circuit;
#[path = "../../../../examples/logic/gate.rs"]
mod gate;
mod multiplier;
mod serial;
#[path = "../../../../examples/logic/simulator.rs"]
mod simulator;
#[path = "../../../../examples/logic/text.rs"]
mod text;

use std::cell::LazyCell;
use std::path::Path;

use crate::random::mix;
use crate::suite::{Run, Suite};
use circuit::{Circuit, Word};
use serial::Serial;
use simulator::Simulator;

/// The bits of the result for two operands, of which the 129th is apart.
type Arithmetic = fn(u128, u128) -> (u128, bool);

/// Times random vectors, after a first word that powers the circuit up, and checks them all.
fn drive(
    circuit: &Circuit,
    arithmetic: Arithmetic,
    words: u64,
    mut apply: impl FnMut(&[Word]) -> Vec<Word>,
) -> Run<()> {
    let pins = 0..circuit.inputs.len() as u64;
    let inputs: Vec<Vec<_>> = (0..words)
        .map(|word| pins.clone().map(|pin| mix(word << 32 | pin)).collect())
        .collect();
    apply(&vec![0; circuit.inputs.len()]);
    let mut outputs = Vec::new();
    let run = Run::of(|| outputs.extend(inputs.iter().map(|words| apply(words))));
    for (inputs, outputs) in inputs.iter().zip(&outputs) {
        let (a, b) = inputs.split_at(inputs.len() / 2);
        let (low, carry) = outputs.split_at(outputs.len().min(128));
        for lane in 0..Word::BITS {
            let push = |number, word: &Word| number << 1 | u128::from(word >> lane & 1);
            let [a, b, low, carry] = [a, b, low, carry].map(|bits| bits.iter().rfold(0, push));
            assert_eq!((low, carry == 1), arithmetic(a, b));
        }
    }
    run
}

fn case(
    suite: &mut Suite,
    name: &str,
    text: impl FnOnce() -> String,
    arithmetic: Arithmetic,
    words: u64,
) {
    let (circuit, words) = (
        LazyCell::new(|| blif::parse(&text()).unwrap()),
        suite.length(words),
    );
    suite
        .case(&format!("logic/{name}"))
        .against("two lists", || {
            let mut serial = Serial::new(&circuit);
            drive(&circuit, arithmetic, words, |inputs| serial.apply(inputs))
        })
        .run(|setting| {
            let mut simulator = Simulator::new(&circuit, |gates| setting.apply(gates));
            let run = drive(&circuit, arithmetic, words, |inputs| {
                simulator.apply(inputs).unwrap()
            });
            run.with_stats(simulator.stats())
        });
}

pub fn cases(suite: &mut Suite) {
    let add: Arithmetic = u128::overflowing_add;
    let multiply: Arithmetic = u128::overflowing_mul;
    case(
        suite,
        "array-multiplier",
        || multiplier::blif(32),
        multiply,
        30,
    );
    if let Some(folder) = std::env::var_os("COTICK_CIRCUITS") {
        for (name, arithmetic, words) in [("adder", add, 2000), ("multiplier", multiply, 20)] {
            let path = Path::new(&folder).join(name).with_extension("blif");
            let text = || std::fs::read_to_string(path).expect("COTICK_CIRCUITS has the circuit");
            case(suite, &format!("epfl-{name}"), text, arithmetic, words);
        }
    }
}
