//! A circuit as data: its nets, what they compute, and how they depend on each other.

use std::ops::Range;

/// A net's value in 64 lanes. Each lane is a copy of the circuit with a vector of its own.
pub type Word = u64;

/// A wire and the gate that drives it. A primary input has no inputs and no rows.
#[derive(Debug, Default)]
pub struct Net {
    pub name: String,
    /// The net on each pin.
    pub inputs: Vec<u32>,
    pub cover: Cover,
}

/// A sum of products, or its complement.
#[derive(Debug, Default)]
pub struct Cover {
    pub rows: Vec<Vec<Literal>>,
    pub inverted: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Literal {
    pub pin: u32,
    pub negated: bool,
}

fn all_lanes(bit: bool) -> Word {
    Word::from(bit).wrapping_neg()
}

impl Cover {
    pub fn evaluate(&self, pin: impl Fn(usize) -> Word) -> Word {
        let value = |literal: &Literal| pin(literal.pin as usize) ^ all_lanes(literal.negated);
        let product = |row: &Vec<_>| row.iter().map(value).fold(Word::MAX, |all, x| all & x);
        self.rows.iter().map(product).fold(0, |any, x| any | x) ^ all_lanes(self.inverted)
    }
}

/// Any function of two pins, as the coefficients of `1`, `a`, `b` and `ab` in a sum modulo 2.
/// Most gates fit, and are then evaluated with no branch and no look-up.
#[derive(Clone, Copy, Debug)]
pub struct Binary([i8; 4]);

impl Binary {
    /// The function that copies its first pin.
    pub const BUFFER: Self = Self([0, -1, 0, 0]);

    pub fn of(net: &Net) -> Option<Self> {
        (net.inputs.len() <= 2).then(|| {
            let table = net.cover.evaluate(|pin| [0b1010, 0b1100][pin]);
            let terms = [0b0001, 0b0011, 0b0101, 0b1111];
            Self(terms.map(|rows| -(((table & rows).count_ones() & 1) as i8)))
        })
    }

    #[inline]
    pub fn evaluate(self, a: Word, b: Word) -> Word {
        let [one, of_a, of_b, of_both] = self.0.map(|term| term as Word);
        one ^ (a & of_a) ^ (b & (of_b ^ (a & of_both)))
    }
}

/// A pin that a net is wired to.
#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub gate: u32,
    pub pin: u32,
}

#[derive(Debug)]
pub struct Circuit {
    pub nets: Vec<Net>,
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    /// For each net, the most gates on a path to it, with the loops cut at `feedback`.
    pub levels: Vec<u32>,
    /// Nets such that every loop passes through one.
    pub feedback: Vec<u32>,
    /// All pins, grouped by the net that they read.
    pub readers: Vec<Reader>,
    /// Each net's part of `readers`.
    pub fanouts: Vec<Range<u32>>,
}

impl Circuit {
    pub fn new(nets: Vec<Net>, inputs: Vec<u32>, outputs: Vec<u32>) -> Self {
        let (levels, feedback) = levels_and_feedback(&nets);
        let (readers, fanouts) = readers_and_fanouts(&nets);
        Self {
            nets,
            inputs,
            outputs,
            levels,
            feedback,
            readers,
            fanouts,
        }
    }

    /// How many vectors can be simulated at once. A loop may remember the vector before.
    pub fn lanes(&self) -> usize {
        if self.feedback.is_empty() {
            Word::BITS as usize
        } else {
            1
        }
    }

    /// These nets and all that they depend on.
    pub fn cone(&self, nets: &[u32]) -> Vec<u32> {
        let mut seen = vec![false; self.nets.len()];
        let (mut cone, mut next) = (Vec::new(), nets.to_vec());
        while let Some(net) = next.pop() {
            if !std::mem::replace(&mut seen[net as usize], true) {
                cone.push(net);
                next.extend(&self.nets[net as usize].inputs);
            }
        }
        cone
    }

    #[inline]
    pub fn readers(&self, fanout: &Range<u32>) -> &[Reader] {
        &self.readers[fanout.start as usize..fanout.end as usize]
    }
}

/// A depth-first search with a stack of its own, since a circuit can be deeper than the thread's.
fn levels_and_feedback(nets: &[Net]) -> (Vec<u32>, Vec<u32>) {
    let mut levels = vec![None; nets.len()];
    let mut seen = vec![false; nets.len()];
    let mut feedback = Vec::new();
    let mut path = Vec::new();
    for root in 0..nets.len() {
        if !std::mem::replace(&mut seen[root], true) {
            path.push((root, nets[root].inputs.iter()));
        }
        while let Some((net, unvisited)) = path.last_mut() {
            let Some(&input) = unvisited.next() else {
                let inputs = nets[*net].inputs.iter();
                let deepest = inputs.filter_map(|&input| levels[input as usize]).max();
                levels[*net] = Some(deepest.map_or(0, |level| level + 1));
                path.pop();
                continue;
            };
            let index = input as usize;
            if !std::mem::replace(&mut seen[index], true) {
                path.push((index, nets[index].inputs.iter()));
            } else if levels[index].is_none() {
                feedback.push(input);
            }
        }
    }
    feedback.sort_unstable();
    feedback.dedup();
    (levels.into_iter().flatten().collect(), feedback)
}

fn readers_and_fanouts(nets: &[Net]) -> (Vec<Reader>, Vec<Range<u32>>) {
    let mut fanouts = vec![0..0; nets.len()];
    for &input in nets.iter().flat_map(|net| &net.inputs) {
        fanouts[input as usize].end += 1;
    }
    let mut total = 0;
    for fanout in &mut fanouts {
        total += std::mem::replace(fanout, total..total).end;
    }
    let mut readers = vec![Reader { gate: 0, pin: 0 }; total as usize];
    for (gate, net) in (0..).zip(nets) {
        for (pin, &input) in (0..).zip(&net.inputs) {
            let end = &mut fanouts[input as usize].end;
            readers[*end as usize] = Reader { gate, pin };
            *end += 1;
        }
    }
    (readers, fanouts)
}
