//! What happened in a run, for people to read.

use std::fmt;

/// How many of the last events a timeline keeps, at least.
const KEPT: usize = 10_000;
/// How many of the last events, and of the last marks, are shown.
const SHOWN: usize = 20;

/// What happened in a run, in order.
///
/// `Display` shows every fault, and the last 20 marks and other events. The alternate form, `{:#}`,
/// shows the last 10,000 lines as well.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// Each with its number in the run.
    lines: Vec<(u64, Line)>,
    count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    tick: u64,
    topic: Topic,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Fault,
    Mark,
    Event,
}

impl Timeline {
    #[cold]
    pub(super) fn push(&mut self, tick: u64, topic: Topic, text: String) {
        self.lines.push((self.count, Line { tick, topic, text }));
        self.count += 1;
        if self.count.is_multiple_of(KEPT as u64) {
            let first = self.count - KEPT as u64;
            self.lines
                .retain(|(number, line)| *number >= first || line.topic == Topic::Fault);
        }
    }

    /// The number of the first line on `topic` to show.
    fn first_shown(&self, topic: Topic) -> u64 {
        let on_topic = self.lines.iter().filter(|(_, line)| line.topic == topic);
        let first = on_topic.rev().nth(SHOWN - 1);
        first.map_or(0, |&(number, _)| number)
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first_mark, first_event] = [Topic::Mark, Topic::Event].map(|on| self.first_shown(on));
        // From here on, nothing is left out.
        let whole_from = match f.alternate() {
            true => self.count.saturating_sub(KEPT as u64),
            false => first_event,
        };
        let mut shown = 0;
        for &(
            number,
            Line {
                tick,
                topic,
                ref text,
            },
        ) in &self.lines
        {
            let (sign, first) = match topic {
                Topic::Fault => ('!', 0),
                Topic::Mark => ('*', first_mark.min(whole_from)),
                Topic::Event => (' ', whole_from),
            };
            if number == whole_from && number > shown {
                writeln!(
                    f,
                    "{:>8}   (earlier lines left out: {})",
                    "",
                    number - shown
                )?;
            }
            if number >= first {
                writeln!(f, "{tick:>8} {sign} {text}")?;
                shown += 1;
            }
        }
        Ok(())
    }
}
