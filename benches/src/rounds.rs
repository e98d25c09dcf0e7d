//! The ratio mode: contenders run in turn, so that noise falls on all alike.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use crate::Case;

pub fn run(mut cases: Vec<Case>, rounds: usize) -> Result<(), Box<dyn Error>> {
    let (flags, words): (Vec<_>, Vec<_>) =
        (std::env::args().skip(1)).partition(|word| word.starts_with('-'));
    cases.retain(|case| words.is_empty() || words.iter().any(|word| case.name.contains(word)));
    let mut out = io::stdout();
    if flags.iter().any(|flag| flag == "--list") {
        return Ok((cases.iter()).try_for_each(|case| writeln!(out, "{}", case.name))?);
    }
    let open = |path| {
        let file = File::options().create(true).append(true).open(&path);
        file.map_err(|error| format!("TSV {path:?}: {error}"))
    };
    let mut table = std::env::var_os("TSV").map(open).transpose()?;

    for mut case in cases {
        let start = Instant::now();
        let mut samples = vec![Vec::new(); case.contenders.len()];
        for _ in 0..rounds {
            for ((_, run), samples) in case.contenders.iter_mut().zip(&mut samples) {
                samples.push(run().nanos_each());
            }
        }
        writeln!(
            out,
            "{} ({:.1} s)",
            case.name,
            start.elapsed().as_secs_f64()
        )?;
        let mut rows = String::new();
        for ((name, _), own) in case.contenders.iter().zip(&samples) {
            let ratio = median(own.iter().zip(&samples[0]).map(|(own, first)| own / first));
            let nanos = median(own.iter().copied());
            writeln!(out, "  {name:<28}{nanos:>12.2} ns{ratio:>9.2}x")?;
            rows += &format!("{}\t{name}\t{nanos:.3}\t{ratio:.4}\n", case.name);
        }
        // In one write, so that an interrupted run leaves whole cases.
        if let Some(table) = &mut table {
            table.write_all(rows.as_bytes())?;
        }
    }
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
