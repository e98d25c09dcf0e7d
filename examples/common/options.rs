//! For examples whose command line is `--name value` options, and whose output is named figures.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::FromStr;

use lexopt::Arg;

/// What an example returns. Its error is shown to the user.
pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// Calls `example` with the command line, and prints its summary, as JSON if `--json` was given.
pub fn run(usage: &str, example: impl FnOnce(Options) -> Fallible<Summary>) -> ExitCode {
    let output = Options::parse(std::env::args_os().skip(1)).and_then(|mut options| {
        if options.0.contains_key("help") {
            return Ok(usage.to_string());
        }
        let json = options.0.remove("json").is_some();
        example(options).map(|summary| summary.render(json))
    });
    match output.and_then(|output| Ok(writeln!(io::stdout(), "{output}")?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "{}: {error}", env!("CARGO_CRATE_NAME"));
            ExitCode::FAILURE
        }
    }
}

/// The options that have not been taken yet.
pub struct Options(BTreeMap<String, OsString>);

impl Options {
    pub fn parse(arguments: impl IntoIterator<Item: Into<OsString>>) -> Fallible<Self> {
        let mut parser = lexopt::Parser::from_args(arguments);
        let mut options = BTreeMap::new();
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Short('h') => options.insert("help".into(), OsString::new()),
                Arg::Long(flag @ ("help" | "json")) => options.insert(flag.into(), OsString::new()),
                Arg::Long(name) => options.insert(name.into(), parser.value()?),
                _ => return Err(argument.unexpected().into()),
            };
        }
        Ok(Self(options))
    }

    /// Takes an option as it was given, which for a path need not be Unicode.
    pub fn take_raw(&mut self, name: &str) -> Option<OsString> {
        self.0.remove(name)
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, name: &str) -> Fallible<Option<T>> {
        let parse = |value: OsString| {
            let parsed = value.to_string_lossy().parse();
            parsed.map_err(|error| format!("--{name} {value:?}: {error}").into())
        };
        self.take_raw(name).map(parse).transpose()
    }

    /// Refuses any option that is left.
    pub fn finish(self) -> Fallible {
        match self.0.into_keys().next() {
            Some(name) => Err(format!("--{name} does not apply; see --help").into()),
            None => Ok(()),
        }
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
