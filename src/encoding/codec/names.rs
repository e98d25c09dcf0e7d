//! Numbers the names of fields and variants, in the order of their first use in a block.

use std::collections::BTreeMap;

const CACHE: usize = 64;

pub(super) struct Names {
    in_order: Vec<&'static str>,
    /// By text, since equal names may lie at different addresses, and must still give equal bytes.
    numbers: BTreeMap<&'static str, usize>,
    /// By address, which spares comparing any text for a name that was used lately.
    recent: [Option<(&'static str, usize)>; CACHE],
}

impl Default for Names {
    fn default() -> Self {
        Self {
            in_order: Vec::new(),
            numbers: BTreeMap::new(),
            recent: [None; CACHE],
        }
    }
}

impl Names {
    #[inline]
    pub(super) fn number(&mut self, name: &'static str) -> usize {
        // A type's names tend to lie end to end, so their low bits differ.
        let slot = name.as_ptr().addr() % CACHE;
        match self.recent[slot] {
            Some((known, number)) if std::ptr::eq(known, name) => number,
            _ => self.look_up(name, slot),
        }
    }

    fn look_up(&mut self, name: &'static str, slot: usize) -> usize {
        let number = *self.numbers.entry(name).or_insert_with(|| {
            self.in_order.push(name);
            self.in_order.len() - 1
        });
        self.recent[slot] = Some((name, number));
        number
    }

    pub(super) fn in_order(&self) -> &[&'static str] {
        &self.in_order
    }

    pub(super) fn clear(&mut self) {
        if !self.in_order.is_empty() {
            self.in_order.clear();
            self.numbers.clear();
            self.recent.fill(None);
        }
    }
}
