//! Operations and results recorded from JSimpleSim's and jACT-R's queues.
//!
//! A line is `OP ARGS => RESULT`, or only `OP ARGS` if there is no result. Absent values are `none`
//! and lists are `[1 2 3]`. Each file's header says where it is from.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use cotick::{ConcurrentEventQueue, PrioritizedQueue, SortedEventQueue};

const EVENT_TRACES: [&str; 3] = [
    include_str!("traces/event_queue_1.trace"),
    include_str!("traces/event_queue_3.trace"),
    include_str!("traces/event_queue_5.trace"),
];

const PRIORITY_TRACES: [&str; 3] = [
    include_str!("traces/prioritized_1.trace"),
    include_str!("traces/prioritized_3.trace"),
    include_str!("traces/prioritized_5.trace"),
];

/// A queue that can follow a trace.
trait Traced {
    /// Does one operation, and gives its result as a trace writes it.
    fn apply(&mut self, operation: &[&str]) -> String;
}

fn replay(trace: &str, mut queue: impl Traced) {
    let mut results = 0;
    for (index, line) in trace
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.starts_with('#'))
    {
        let (operation, expected) = line.split_once(" => ").unwrap_or((line, ""));
        let result = queue.apply(&operation.split(' ').collect::<Vec<_>>());
        // Java and Rust write one float in different ways.
        let same_float = operation.starts_with("first_priority")
            && expected != "none"
            && result.parse() == Ok(parse::<f64>(expected));
        assert!(
            result == expected || same_float,
            "line {}: `{line}` gave {result}",
            index + 1
        );
        results += usize::from(!expected.is_empty());
    }
    assert!(results > 1_000, "the trace is cut short");
}

fn parse<T: FromStr<Err: Debug>>(word: &str) -> T {
    word.parse().unwrap()
}

fn optional(value: Option<impl Display>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

fn list(values: impl IntoIterator<Item: Display>) -> String {
    let words: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    format!("[{}]", words.join(" "))
}

macro_rules! traced_event_queue {
    ($($queue:ident)*) => {$(
        impl Traced for $queue<u32, i64> {
            fn apply(&mut self, operation: &[&str]) -> String {
                match *operation {
                    ["enqueue", event, time] => {
                        self.enqueue(parse(event), parse(time));
                        String::new()
                    }
                    ["dequeue"] => optional(self.dequeue().map(|(_, event)| event)),
                    ["dequeue_all"] => optional(self.dequeue_all().map(|(_, all)| list(all))),
                    ["dequeue_all_at", time] => list(self.dequeue_all_at(parse(time))),
                    ["remove", event] => optional(self.remove(&parse(event))),
                    ["time_of", event] => optional(self.time_of(&parse(event))),
                    ["min_time"] => optional(self.min_time()),
                    ["len"] => self.len().to_string(),
                    ["is_empty"] => self.is_empty().to_string(),
                    _ => panic!("unknown operation {operation:?}"),
                }
            }
        }
    )*};
}

traced_event_queue!(SortedEventQueue ConcurrentEventQueue);

/// Known by its number alone, since a trace's `remove` gives no priority.
struct Item {
    number: u32,
    priority: f64,
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Traced for PrioritizedQueue<Item> {
    fn apply(&mut self, operation: &[&str]) -> String {
        let item = |number, priority| Item {
            number: parse(number),
            priority: parse(priority),
        };
        match *operation {
            ["add", number, priority] => {
                self.add(item(number, priority)).unwrap();
                String::new()
            }
            ["clear"] => {
                self.clear();
                String::new()
            }
            ["remove", number] => self.remove(&item(number, "0")).to_string(),
            ["remove_through", last] => list(
                self.remove_through(parse(last))
                    .iter()
                    .map(|item| item.number),
            ),
            ["get"] => list(self.iter().map(|item| item.number)),
            ["first_priority"] => optional(self.first_priority()),
            ["first_priority_after", after] => optional(self.first_priority_after(parse(after))),
            ["len"] => self.len().to_string(),
            ["is_empty"] => self.is_empty().to_string(),
            _ => panic!("unknown operation {operation:?}"),
        }
    }
}

#[test]
fn sorted_queue_follows_the_traces() {
    for trace in EVENT_TRACES {
        replay(trace, SortedEventQueue::<u32, i64>::new());
    }
}

#[test]
fn concurrent_queue_follows_the_traces() {
    for trace in EVENT_TRACES {
        replay(trace, ConcurrentEventQueue::<u32, i64>::new());
    }
}

#[test]
fn prioritized_queue_follows_the_traces() {
    for trace in PRIORITY_TRACES {
        replay(trace, PrioritizedQueue::<Item>::new(|item| item.priority));
    }
}
