//! The command line that the examples share: some operands, and `--threads P`.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use lexopt::{Arg, ValueExt};

/// What an example returns. Its error is shown to the user.
pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// Calls `example` with the operands that `names` lists and the number of threads, where 0 means
/// all. The exit code is 1 if it fails, and 2 for a bad command line.
pub fn run<const N: usize>(
    names: [&str; N],
    example: impl FnOnce([OsString; N], usize) -> Fallible,
) -> ExitCode {
    let program = env!("CARGO_CRATE_NAME");
    let operands = names.map(|name| format!(" {name}")).concat();
    let usage = format!("usage: {program}{operands} [--threads P]");
    let result = match parse(names) {
        Ok(Some((operands, threads))) => example(operands, threads),
        Ok(None) => writeln!(io::stdout(), "{usage}").map_err(Into::into),
        Err(error) => {
            note(format_args!("{program}: {error}\n{usage}"));
            return ExitCode::from(2);
        }
    };
    match result {
        Err(error) if !is_closed_pipe(&*error) => {
            note(format_args!("{program}: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A reader such as `head` has had enough, which is no failure.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::BrokenPipe)
}

/// `None` asks for help.
fn parse<const N: usize>(names: [&str; N]) -> Fallible<Option<([OsString; N], usize)>> {
    let mut parser = lexopt::Parser::from_env();
    let (mut operands, mut threads) = (Vec::new(), 0);
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Short('h') | Arg::Long("help") => return Ok(None),
            Arg::Long("threads") => {
                let count = parser.value()?.parse();
                threads = count.map_err(|error| format!("--threads: {error}"))?;
            }
            Arg::Value(operand) if operands.len() < N => operands.push(operand),
            _ => return Err(argument.unexpected().into()),
        }
    }
    match operands.try_into() {
        Ok(operands) => Ok(Some((operands, threads))),
        Err(given) => Err(format!("{} is missing", names[given.len()]).into()),
    }
}
