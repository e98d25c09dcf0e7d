//! Finds and describes the first difference between two runs' entities, worlds or records.

use std::fmt::{self, Debug, Write};

use crate::engine::id::EntityId;

/// Of two long values, so many characters are shown on each side of where they part.
const CONTEXT: usize = 60;

/// Each side gives the views of its entities, in the order of their ids.
pub(super) fn in_entities<V: PartialEq + Debug>(
    mut plain: impl Iterator<Item = (EntityId, V)>,
    mut other: impl Iterator<Item = (EntityId, V)>,
) -> Option<(EntityId, String)> {
    loop {
        match (plain.next(), other.next()) {
            (None, None) => return None,
            (plain, other) if plain == other => {}
            (Some((id, plain)), Some((other_id, other))) if id == other_id => {
                return Some((
                    id,
                    format!("the view of {id} is {}", contrast(&plain, &other)),
                ));
            }
            (plain, other) => {
                let id = plain.into_iter().chain(other).map(|(id, _)| id).min()?;
                return Some((id, format!("{id} is alive in only one of them")));
            }
        }
    }
}

pub(super) fn in_world<W: PartialEq + Debug>(plain: &W, other: &W) -> Option<String> {
    (plain != other).then(|| format!("the world is {}", contrast(plain, other)))
}

pub(super) fn in_records<R: PartialEq + Debug>(plain: Vec<R>, other: Vec<R>) -> Option<String> {
    let longest = plain.len().max(other.len());
    let index = (0..longest).find(|&index| plain.get(index) != other.get(index))?;
    Some(describe_records(plain.get(index), other.get(index)))
}

/// As `in_records`, but their order does not count.
pub(super) fn in_unordered_records<R: PartialEq + Debug>(
    mut plain: Vec<R>,
    mut other: Vec<R>,
) -> Option<String> {
    if plain == other {
        return None;
    }
    // Equal records nearly always print alike, so after this each search below ends at its first step.
    for records in [&mut plain, &mut other] {
        records.sort_by_cached_key(|record| format!("{record:?}"));
    }
    while let Some(record) = plain.pop() {
        let Some(index) = other.iter().rposition(|other| *other == record) else {
            return Some(describe_records(Some(&record), other.last()));
        };
        other.remove(index);
    }
    Some(describe_records(None, Some(other.last()?)))
}

fn describe_records<R: Debug>(plain: Option<&R>, other: Option<&R>) -> String {
    let absent: &dyn Debug = &format_args!("absent");
    let [plain, other] = [plain, other].map(|record| record.map_or(absent, |record| record));
    format!("a record is {}", contrast(plain, other))
}

/// "`other`, not `plain`", each cut down to where they part.
fn contrast(plain: &dyn Debug, other: &dyn Debug) -> String {
    let texts = [plain, other].map(|value| format!("{value:?}"));
    let pairs = texts[0].chars().zip(texts[1].chars());
    let skipped =
        (pairs.take_while(|(plain, other)| plain == other).count()).saturating_sub(CONTEXT);
    let [plain, other] = texts.map(|text| {
        let mut rest = text.chars().skip(skipped);
        let shown = String::from_iter(rest.by_ref().take(2 * CONTEXT));
        let [before, after] =
            [skipped > 0, rest.next().is_some()].map(|cut| if cut { "..." } else { "" });
        format!("{before}{shown}{after}")
    });
    format!("{other}, not {plain}")
}

/// The length of a value's `Debug` form, which is the only measure that there is of a world's size.
pub(super) fn printed_length(value: &impl Debug) -> u64 {
    struct Counter(u64);
    impl Write for Counter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len() as u64;
            Ok(())
        }
    }
    let mut counter = Counter(0);
    let _ = write!(counter, "{value:?}");
    counter.0
}
