//! Fills the page's tables. A row that starts with a case's name, as code, has its last cells
//! rewritten if that case was measured. All the words stay as they are.

use crate::Fallible;
use crate::rows::{Case, Rows};

pub const MEAN: &str = "geometric mean";
const SETTINGS: [&str; 3] = ["default", "threads(1)", "speculate()"];

/// The cells of a line, if it is a row of a table.
pub fn cells(line: &str) -> Option<Vec<&str>> {
    let inner = line.strip_prefix('|')?.strip_suffix('|')?;
    Some(inner.split('|').map(str::trim).collect())
}

/// The value of a cell such as `1.25x`.
pub fn speed_in(cell: &str) -> Option<f64> {
    cell.trim_matches('*').strip_suffix('x')?.parse().ok()
}

pub fn fill(page: &str, rows: &Rows) -> Fallible<String> {
    let mut text = String::new();
    // Where the current table begins in `text`, and whether it has had new figures.
    let (mut table, mut is_new) = (0, false);
    for line in page.lines() {
        let Some(mut row) = cells(line) else {
            text += &format!("{line}\n");
            (table, is_new) = (text.len(), false);
            continue;
        };
        let figures = match row[0] {
            MEAN if is_new => means(&text[table..], row.len()),
            name => {
                figures(name.trim_matches('`'), rows).map_err(|error| format!("{name}: {error}"))?
            }
        };
        if figures.is_empty() {
            text += &format!("{line}\n");
        } else if figures.len() < row.len() {
            is_new = true;
            row.truncate(row.len() - figures.len());
            text += &format!("| {} | {} |\n", row.join(" | "), figures.join(" | "));
        } else {
            return Err(format!("{} needs {} columns of figures", row[0], figures.len()).into());
        }
    }
    Ok(text)
}

/// For each column but the first, if every row above has a speed there.
fn means(table: &str, columns: usize) -> Vec<String> {
    let body = Vec::from_iter(table.lines().skip(2).filter_map(cells));
    let mean = |column: usize| {
        let logs = body
            .iter()
            .map(|row| Some(speed_in(row.get(column)?)?.ln()));
        let mean = logs.sum::<Option<f64>>()? / body.len() as f64;
        Some(format!("**{}**", speed(mean.exp())))
    };
    Vec::from_iter((1..columns).map(|column| mean(column).unwrap_or_default()))
}

fn figures(name: &str, rows: &Rows) -> Fallible<Vec<String>> {
    if let Some(case) = rows.case(&format!("models/{name}")) {
        let (plain, best) = case
            .best(|name| !SETTINGS.contains(&name))
            .ok_or("no baseline")?;
        let mut figures = vec![plain.to_owned(), number(best.nanos / 1e6)];
        for setting in SETTINGS {
            figures.push(speed(case.get(setting)?.speed_against(best)));
        }
        Ok(figures)
    } else if let Some(case) = rows.case(name) {
        threads(case)
    } else if let (Some(empty), Some(wide)) = (
        rows.case("workers/one event a window"),
        rows.case("workers/31,000 events a window"),
    ) && let Some(workers) = name.strip_suffix(" workers")
    {
        let [alone, empty, wide] = [wide.get("1 workers")?, empty.get(name)?, wide.get(name)?];
        let [alone, empty, wide] = [alone, empty, wide].map(|timing| timing.nanos / 1e3);
        let meeting = 2.0;
        let projected = alone / (wide / workers.parse::<f64>()? + empty + meeting);
        Ok(vec![number(empty), number(wide), speed(projected)])
    } else {
        Ok(Vec::new())
    }
}

/// The times of the best serial loop, one thread and two, and then the speeds among them.
fn threads(case: &Case) -> Fallible<Vec<String>> {
    let (one, two) = (
        case.get("cotick, 1 thread")?,
        case.get("cotick, 2 threads")?,
    );
    let serial = case.best(|name| !name.starts_with("cotick"));
    let [serial, one_against, two_against] = serial.map_or_else(Default::default, |(_, best)| {
        [
            number(best.nanos),
            speed(one.speed_against(best)),
            speed(two.speed_against(best)),
        ]
    });
    let scaling = speed(two.speed_against(one));
    Ok(vec![
        serial,
        number(one.nanos),
        number(two.nanos),
        scaling,
        one_against,
        two_against,
    ])
}

fn number(value: f64) -> String {
    match value.round() as u64 {
        ..20 => format!("{value:.1}"),
        whole @ ..1000 => whole.to_string(),
        whole => format!("{},{:03}", whole / 1000, whole % 1000),
    }
}

pub fn speed(value: f64) -> String {
    let digits = if value < 3.0 {
        2
    } else {
        usize::from(value < 10.0)
    };
    format!("{value:.digits$}x")
}
