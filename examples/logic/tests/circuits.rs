//! What circuits compute, whatever their shape.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{line, simulate};

const INPUTS: usize = 6;

/// A gate that reads only earlier nets, so that one pass in order evaluates a circuit.
struct PlainGate {
    inputs: Vec<usize>,
    rows: Vec<String>,
    on_set: bool,
}

impl PlainGate {
    fn random(net: usize, rng: &mut SmallRng) -> Self {
        let width = rng.random_range(0..6);
        let inputs = (0..width).map(|_| rng.random_range(0..net)).collect();
        let rows: Vec<_> = (0..rng.random_range(0..4))
            .map(|_| {
                let symbol = |_| ['0', '1', '-'][rng.random_range(0..3)];
                (0..width).map(symbol).collect()
            })
            .collect();
        Self {
            inputs,
            on_set: rows.is_empty() || rng.random(),
            rows,
        }
    }

    fn blif(&self, net: usize) -> String {
        let row = |row| format!("{row} {}\n", u8::from(self.on_set));
        let rows: String = self.rows.iter().map(row).collect();
        format!(".names{} n{net}\n{rows}", names(self.inputs.clone()))
    }

    fn evaluate(&self, nets: &[bool]) -> bool {
        let matches = |row: &String| {
            let mut columns = row.chars().zip(&self.inputs);
            columns.all(|(symbol, &net)| symbol == '-' || (symbol == '1') == nets[net])
        };
        self.rows.iter().any(matches) == self.on_set
    }
}

fn names(nets: impl IntoIterator<Item = usize>) -> String {
    nets.into_iter().map(|net| format!(" n{net}")).collect()
}

/// Inverters from net `first` to net `last`.
fn inverters(first: usize, last: usize) -> String {
    let inverter = |net| format!(".names n{net} n{}\n0 1\n", net + 1);
    (first..last).map(inverter).collect()
}

#[test]
fn random_circuits_agree_with_a_plain_evaluator() {
    for seed in 0..40 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let nets = INPUTS + rng.random_range(1..50);
        let gates: Vec<_> = (INPUTS..nets).map(|n| PlainGate::random(n, rng)).collect();
        let mut blocks = vec![format!(".inputs{}\n", names(0..INPUTS))];
        blocks.push(format!(".outputs{}\n", names(0..nets)));
        if seed % 4 == 0 {
            // Any loop makes the vectors run one by one.
            blocks.push(".names idle idle\n1 1\n".into());
        }
        for (net, gate) in (INPUTS..).zip(&gates) {
            blocks.insert(rng.random_range(0..=blocks.len()), gate.blif(net));
        }

        let (mut vectors, mut expected) = (String::new(), String::new());
        for _ in 0..rng.random_range(1..200) {
            let mut values: Vec<bool> = (0..INPUTS).map(|_| rng.random()).collect();
            vectors += &line(values.clone());
            for gate in &gates {
                values.push(gate.evaluate(&values));
            }
            expected += &line(values);
        }
        for threads in [1, 3] {
            let printed = simulate(&blocks.concat(), &vectors, threads);
            assert_eq!(printed.as_ref(), Ok(&expected), "seed {seed}");
        }
    }
}

#[test]
fn a_gate_can_be_very_wide() {
    let (inputs, ones) = (names(0..5000), "1".repeat(4999));
    let circuit = format!(".inputs{inputs}\n.outputs y\n.names{inputs} y\n1{ones} 1\n");
    let vectors = format!("1{ones}\n0{ones}\n{ones}0\n");
    assert_eq!(simulate(&circuit, &vectors, 2).unwrap(), "1\n0\n0\n");
}

#[test]
fn a_circuit_can_be_very_deep() {
    let circuit = format!(".outputs n30001\n.inputs n0\n{}", inverters(0, 30_001));
    let printed = simulate(&circuit, &"0\n1\n1\n".repeat(22), 1).unwrap();
    assert_eq!(printed, "1\n0\n0\n".repeat(22));
}

#[test]
fn glitches_do_not_multiply() {
    // Each gate is the parity of the one before, taken three times.
    let stage = |n| {
        format!(
            ".names n{n} n{n} n{n} n{}\n100 1\n010 1\n001 1\n111 1\n",
            n + 1
        )
    };
    let stages: String = (0..200).map(stage).collect();
    let circuit = format!(".inputs n0\n.outputs n200\n{stages}");
    let vectors = "0\n".repeat(64) + "1\n";
    assert_eq!(simulate(&circuit, &vectors, 2).unwrap(), vectors);
}

const LATCH: &str = ".inputs s r\n.outputs q p\n.names r p q\n00 1\n.names s q p\n00 1\n";

#[test]
fn a_latch_remembers() {
    for threads in [1, 2] {
        let printed = simulate(LATCH, "10\n00\n01\n00\n00\n10\n", threads).unwrap();
        assert_eq!(printed, "10\n10\n01\n01\n01\n10\n");
    }
}

#[test]
fn a_latch_that_races_is_refused() {
    let error = simulate(LATCH, "11\n00\n", 2).unwrap_err();
    assert_eq!(error, "the circuit never settles: net `q` oscillates");
}

#[test]
fn a_ring_is_refused_only_while_it_runs_and_the_error_names_a_net_on_it() {
    for length in [0, 2, 20] {
        let ring = inverters(0, length) + &format!(".names on n{length} n0\n11 0\n");
        let circuit = format!(".inputs on\n.outputs y\n.names n0 y\n1 1\n{ring}");
        assert_eq!(simulate(&circuit, "0\n", 1).unwrap(), "1\n");
        let error = simulate(&circuit, "0\n1\n", 1).unwrap_err();
        assert_eq!(error, "the circuit never settles: net `n0` oscillates");
    }
}

#[test]
fn a_loop_is_judged_without_the_gates_behind_it() {
    let circuit = format!(".inputs on\n.outputs n20000\n{}", inverters(0, 20_000));
    let holds = format!("{circuit}.names on n0 n0\n00 0\n");
    assert_eq!(simulate(&holds, "0\n1\n0\n", 1).unwrap(), "0\n1\n1\n");
    let oscillates = format!("{circuit}.names on n0 n0\n11 0\n");
    let error = simulate(&oscillates, "0\n1\n", 1).unwrap_err();
    assert_eq!(error, "the circuit never settles: net `n0` oscillates");
}

#[test]
fn a_circuit_with_a_vast_period_is_given_up_on() {
    // A shift register with the feedback of x^31 + x^28 + 1.
    let shift = |net| format!(".names n{net} n{}\n1 1\n", net + 1);
    let register: String = (0..30).map(shift).collect();
    let circuit = format!(".inputs a\n.outputs n0\n{register}.names n27 n30 n0\n00 1\n11 1\n");
    let error = simulate(&circuit, "0\n", 1).unwrap_err();
    assert!(error.contains("net `n0` still changes after"), "{error}");
}
