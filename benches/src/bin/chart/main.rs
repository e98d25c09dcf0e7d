//! Puts measured rows into the manual: it draws `speed.svg`, and fills the tables of `performance.md`.
//!
//! ```text
//! cargo run -p cotick-benches --bin chart -- rows.tsv docs
//! ```
//!
//! `benches/publish` takes the measurements, and then runs this.

mod picture;
mod rows;
mod tables;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rows::Rows;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

fn read(path: &Path) -> Fallible<String> {
    Ok(fs::read_to_string(path).map_err(|error| format!("{path:?}: {error}"))?)
}

fn write(path: &Path, text: &str) -> Fallible {
    Ok(fs::write(path, text).map_err(|error| format!("{path:?}: {error}"))?)
}

fn run() -> Fallible {
    let [_, rows, docs] = &Vec::from_iter(std::env::args_os().map(PathBuf::from))[..] else {
        return Err("usage: chart ROWS.tsv DOCS-FOLDER".into());
    };
    let page = docs.join("performance.md");
    let text = tables::fill(&read(&page)?, &Rows::parse(&read(rows)?)?)?;
    // Drawn from the page, so that the two agree even where only some cases were measured again.
    write(&docs.join("speed.svg"), &picture::draw(&text)?)?;
    write(&page, &text)
}

fn main() -> ExitCode {
    let result = run().inspect_err(|error| eprintln!("chart: {error}"));
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
