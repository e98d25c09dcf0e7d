//! Draws the six PHOLD cells from the rows that `ROUNDS` and `TSV` give, as SVG.
//!
//! ```text
//! cargo run -p cotick-benches --bin chart -- rows.tsv docs/phold.svg
//! ```
//!
//! Where a case was run more than once, its last run counts.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::process::ExitCode;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const DELAYS: [(&str, &str); 2] = [("tick", "Tick delays"), ("continuous", "Continuous delays")];
const SIZES: [&str; 3] = ["1,024", "65,536", "1,048,576"];
const SERIAL: [&str; 2] = ["BinaryHeap", "BTreeMap buckets"];
/// The ground is the page's, so every colour must stand out from both white and black.
const BARS: [(&str, &str); 2] = [
    ("cotick, 1 thread", "#c9780c"),
    ("cotick, 2 threads", "#2f81f7"),
];
const INK: &str = "#777c84";

const WIDTH: f64 = 720.0;
/// Where the bars start, and the length of the longest.
const LEFT: f64 = 160.0;
const LONGEST: f64 = 480.0;
const BAR: f64 = 17.0;

/// The ratio of each case and contender.
type Ratios<'a> = HashMap<(&'a str, &'a str), f64>;

fn parse(table: &str) -> Fallible<Ratios<'_>> {
    let row = |(number, line): (usize, _)| {
        if let [case, contender, _, ratio] = Vec::from_iter(str::split(line, '\t'))[..]
            && let Ok(ratio) = ratio.parse()
        {
            return Ok(((case, contender), ratio));
        }
        Err(format!("line {number} is not a case, a contender, nanoseconds and a ratio").into())
    };
    (1..).zip(table.lines()).map(row).collect()
}

/// The speed of each bar against the best serial loop.
fn speeds(ratios: &Ratios, delay: &str, size: &str) -> Fallible<[f64; 2]> {
    let case = format!("phold/cell/{delay}/{}", size.replace(',', ""));
    let time = |contender| {
        let ratio = ratios.get(&(&case, contender)).copied();
        let ratio = ratio.filter(|ratio| ratio.is_finite() && *ratio > 0.0);
        ratio.ok_or_else(|| format!("{case} has no ratio for {contender}"))
    };
    let best = time(SERIAL[0])?.min(time(SERIAL[1])?);
    Ok([best / time(BARS[0].0)?, best / time(BARS[1].0)?])
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x='{x:.1}' y='{y}' {style}>{words}</text>\n")
}

fn bar(x: f64, y: f64, length: f64, colour: &str) -> String {
    let height = BAR - 2.0;
    format!("<rect x='{x}' y='{y}' width='{length:.1}' height='{height}' fill='{colour}'/>\n")
}

fn draw(ratios: &Ratios) -> Fallible<String> {
    let mut cells = Vec::new();
    for (delay, heading) in DELAYS {
        for size in SIZES {
            cells.push((heading, size, speeds(ratios, delay, size)?));
        }
    }
    let unit = LONGEST / cells.iter().flat_map(|cell| cell.2).fold(1.0, f64::max);

    let title = "PHOLD: speed against the best serial loop";
    let mut svg = text(10.0, 22.0, "font-size='17' font-weight='bold'", title);
    for (x, (name, colour)) in [LEFT, LEFT + 160.0].into_iter().zip(BARS) {
        svg += &(bar(x, 38.0, 15.0, colour) + &text(x + 21.0, 50.0, "", name));
    }
    let (top, mut y) = (84.0, 60.0);
    let one = LEFT + unit;
    for (heading, size, speeds) in cells {
        if size == SIZES[0] {
            svg += &text(10.0, y + 20.0, "font-weight='bold'", heading);
            y += 30.0;
        }
        let label = format!("{size} entities");
        svg += &text(LEFT - 10.0, y + BAR + 4.0, "text-anchor='end'", &label);
        for (speed, (_, colour)) in speeds.into_iter().zip(BARS) {
            // Past the line, which would otherwise cross the figure of a short bar.
            let x = (LEFT + speed * unit).max(one) + 6.0;
            svg += &bar(LEFT, y, speed * unit, colour);
            svg += &text(x, y + 12.0, "", &format!("{speed:.2}×"));
            y += BAR;
        }
        y += 10.0;
    }
    writeln!(
        svg,
        "<path d='M{one:.1} {top}V{y}' stroke='{INK}' stroke-width='1.5' stroke-dasharray='4 3'/>"
    )?;
    svg += &text(
        one,
        y + 17.0,
        "text-anchor='middle'",
        "best serial loop, 1×",
    );
    let height = y + 28.0;
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' role='img' font-family='sans-serif' font-size='14' \
         fill='{INK}'>\n<title>{title}</title>\n{svg}</svg>\n"
    ))
}

fn run() -> Fallible {
    let [_, rows, picture] = &Vec::from_iter(std::env::args_os())[..] else {
        return Err("usage: chart ROWS.tsv CHART.svg".into());
    };
    let table = fs::read_to_string(rows).map_err(|error| format!("{rows:?}: {error}"))?;
    let svg = draw(&parse(&table)?)?;
    Ok(fs::write(picture, svg).map_err(|error| format!("{picture:?}: {error}"))?)
}

fn main() -> ExitCode {
    let result = run().inspect_err(|error| eprintln!("chart: {error}"));
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
