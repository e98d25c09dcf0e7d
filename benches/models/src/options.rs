//! The command line.

use std::error::Error;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use lexopt::prelude::*;

const USAGE: &str = "\
Usage: models [OPTIONS] [NAME]...

Runs the cases whose names start with a NAME, or all of them.

  --quick       runs about a tenth as long, for a rough figure
  --rounds N    runs the contenders in turn N times [default: 5, or 3 with --quick]
  --only NAME   runs only the contender of this name, for a profiler
  --stats       shows the engine's statistics
  --tsv FILE    appends rows of case, contender, nanoseconds and time against the best plain code
  --list        only names the cases";

#[derive(Default)]
pub struct Options {
    pub names: Vec<String>,
    pub quick: bool,
    rounds: Option<NonZeroUsize>,
    pub only: Option<String>,
    pub stats: bool,
    pub tsv: Option<PathBuf>,
    pub list: bool,
}

impl Options {
    pub fn parse() -> Result<Self, Box<dyn Error>> {
        let (mut options, mut parser) = (Self::default(), lexopt::Parser::from_env());
        while let Some(argument) = parser.next()? {
            match argument {
                Value(name) => options.names.push(name.string()?),
                Long("quick") => options.quick = true,
                Long("rounds") => options.rounds = Some(parser.value()?.parse()?),
                Long("only") => options.only = Some(parser.value()?.string()?),
                Long("stats") => options.stats = true,
                Long("tsv") => options.tsv = Some(parser.value()?.into()),
                Long("list") => options.list = true,
                Long("help") | Short('h') => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => return Err(format!("{}\n\n{USAGE}", argument.unexpected()).into()),
            }
        }
        Ok(options)
    }

    pub fn rounds(&self) -> usize {
        let usual = if self.quick { 3 } else { 5 };
        self.rounds.map_or(usual, NonZeroUsize::get)
    }

    pub fn selects(&self, case: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| case.starts_with(name))
    }
}
