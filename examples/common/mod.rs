//! The command line and the output that the examples share.

#![allow(dead_code, reason = "no example needs all of it")]

use std::collections::{BTreeMap, VecDeque};
use std::error::Error;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::FromStr;

use lexopt::Arg;

/// What an example returns. Its error is shown to the user.
pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// Calls `example` with the command line, whose options are those that `usage` shows.
///
/// The exit code is 2 if it fails before [`Arguments::finish`] has passed, and 1 if it fails later.
pub fn run(usage: &str, example: impl FnOnce(&mut Arguments) -> Fallible) -> ExitCode {
    let mut understood = false;
    let result = Arguments::parse(usage, std::env::args_os().skip(1)).and_then(|mut arguments| {
        if arguments.flag("help") {
            understood = true;
            return Ok(writeln!(io::stdout(), "usage: {usage}")?);
        }
        let result = example(&mut arguments);
        understood = arguments.finished;
        result
    });
    match result {
        Err(error) if !is_closed_pipe(&*error) => {
            note(format_args!("{}: {error}", env!("CARGO_CRATE_NAME")));
            if understood {
                return ExitCode::FAILURE;
            }
            note(format_args!("usage: {usage}"));
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As [`run`], and prints the example's summary, as JSON if `--json` was given.
pub fn summarize(usage: &str, example: fn(&mut Arguments) -> Fallible<Summary>) -> ExitCode {
    run(usage, |arguments| {
        let json = arguments.flag("json");
        let text = example(arguments)?.render(json);
        Ok(writeln!(io::stdout(), "{text}")?)
    })
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A reader such as `head` has had enough, which is no failure.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::BrokenPipe)
}

/// The operands and options that have not been taken yet.
#[derive(Default)]
pub struct Arguments {
    operands: VecDeque<OsString>,
    options: BTreeMap<String, OsString>,
    finished: bool,
}

impl Arguments {
    /// In `usage`, `--name VALUE` is an option and `[--name]` a flag.
    pub fn parse(usage: &str, words: impl IntoIterator<Item: Into<OsString>>) -> Fallible<Self> {
        let mut parser = lexopt::Parser::from_args(words);
        let mut arguments = Self::default();
        while let Some(argument) = parser.next()? {
            let (name, value) = match argument {
                Arg::Short('h') | Arg::Long("help") => ("help".into(), OsString::new()),
                Arg::Long(name) if usage.contains(&format!("[--{name}]")) => {
                    (name.into(), OsString::new())
                }
                Arg::Long(name) if usage.contains(&format!("--{name} ")) => {
                    (name.into(), parser.value()?)
                }
                Arg::Value(operand) => {
                    arguments.operands.push_back(operand);
                    continue;
                }
                _ => return Err(argument.unexpected().into()),
            };
            arguments.options.insert(name, value);
        }
        Ok(arguments)
    }

    /// Takes the next operand.
    pub fn operand(&mut self, name: &str) -> Fallible<OsString> {
        let operand = self.operands.pop_front();
        operand.ok_or_else(|| format!("{name} is missing").into())
    }

    fn flag(&mut self, name: &str) -> bool {
        self.take_raw(name).is_some()
    }

    /// Takes an option as it was given, which for a path need not be Unicode.
    pub fn take_raw(&mut self, name: &str) -> Option<OsString> {
        self.options.remove(name)
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, name: &str) -> Fallible<Option<T>> {
        let parse = |value: OsString| {
            let parsed = value.to_string_lossy().parse();
            parsed.map_err(|error| format!("--{name} {value:?}: {error}").into())
        };
        self.take_raw(name).map(parse).transpose()
    }

    /// Takes `--threads`. The default, 0, means all.
    pub fn threads(&mut self) -> Fallible<usize> {
        Ok(self.take("threads")?.unwrap_or(0))
    }

    /// Refuses whatever is left.
    pub fn finish(&mut self) -> Fallible {
        if let Some(operand) = self.operands.front() {
            return Err(format!("unexpected argument {operand:?}").into());
        } else if let Some(name) = self.options.keys().next() {
            return Err(format!("--{name} does not go with the other options").into());
        }
        self.finished = true;
        Ok(())
    }
}

/// Names with their JSON values.
#[derive(Debug, Default)]
pub struct Summary(Vec<(&'static str, String)>);

impl Summary {
    pub fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.0.push((name, value.to_string()));
        self
    }

    pub fn render(&self, json: bool) -> String {
        let figures = self.0.iter();
        if json {
            let fields = figures.map(|(name, value)| format!("\"{name}\":{value}"));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        } else {
            let lines =
                figures.map(|(name, value)| format!("{name:<18}{}", value.trim_matches('"')));
            Vec::from_iter(lines).join("\n")
        }
    }
}
