//! Draws the suite and then PHOLD as SVG. The scale is logarithmic, so a loss shows as much as a gain.

use crate::Fallible;
use crate::tables::{MEAN, cells, speed, speed_in};

/// The ground is the page's, so every colour must stand out from both white and black.
const INK: &str = "#777c84";
const BLUE: &str = "#2f81f7";
const AMBER: &str = "#c9780c";
const GREEN: &str = "#2da44e";

/// A table of the page, known by the headings of the columns that are drawn.
struct Panel {
    title: &'static str,
    /// Each column's heading, name and colour.
    bars: &'static [[&'static str; 3]],
}

const PANELS: [Panel; 2] = [
    Panel {
        title: "Real models: speed against the best plain code, on two cores",
        bars: &[
            ["default", "default settings", BLUE],
            ["`threads(1)`", "threads(1)", AMBER],
            ["`speculate()`", "speculate()", GREEN],
        ],
    },
    Panel {
        title: "PHOLD: speed against the best serial loop",
        bars: &[
            ["2 against the loop", "2 threads", BLUE],
            ["1 against the loop", "1 thread", AMBER],
        ],
    },
];

const WIDTH: f64 = 760.0;
/// Where the shortest and the longest bar end.
const LEFT: f64 = 260.0;
const RIGHT: f64 = 710.0;
const BAR: f64 = 11.0;

type Row<'a> = (&'a str, Vec<f64>);

impl Panel {
    /// The speeds in the first table that has all the headings.
    fn rows<'a>(&self, page: &'a str) -> Option<Vec<Row<'a>>> {
        let mut lines = page.lines().map(cells);
        let columns: Vec<_> = lines.by_ref().flatten().find_map(|headings| {
            let column =
                |[name, ..]: &[&str; 3]| headings.iter().position(|heading| heading == name);
            self.bars.iter().map(column).collect()
        })?;
        let row = |cells: Vec<&'a str>| {
            let speeds = columns.iter().map(|&column| speed_in(cells.get(column)?));
            let name = cells[0].trim_matches('`').trim_start_matches("phold/cell/");
            Some((name, speeds.collect::<Option<_>>()?))
        };
        lines.skip(1).map_while(|cells| cells).map(row).collect()
    }

    /// Draws from `y` down, and moves it.
    fn draw(&self, rows: &[Row], x_of: impl Fn(f64) -> f64, y: &mut f64) -> String {
        let mut svg = text(
            10.0,
            *y + 22.0,
            "font-size='17' font-weight='bold'",
            self.title,
        );
        for (nth, [_, name, colour]) in (0..).zip(self.bars) {
            let x = LEFT + 150.0 * f64::from(nth);
            svg += &(bar(x, x + 15.0, *y + 38.0, colour) + &text(x + 21.0, *y + 47.0, "", name));
        }
        *y += 62.0;
        let (top, one) = (*y, x_of(1.0));
        for (name, speeds) in rows {
            let weight = if *name == MEAN { "bold" } else { "normal" };
            let middle = *y + BAR * speeds.len() as f64 / 2.0 + 4.0;
            svg += &text(10.0, middle, &format!("font-weight='{weight}'"), name);
            for (&value, [.., colour]) in speeds.iter().zip(self.bars) {
                let end = x_of(value);
                let (x, anchor) = if value < 1.0 {
                    (end - 4.0, "end")
                } else {
                    (end + 4.0, "start")
                };
                let style = format!("font-size='11' text-anchor='{anchor}'");
                svg += &bar(one.min(end), one.max(end), *y, colour);
                svg += &text(x, *y + BAR - 2.0, &style, &speed(value));
                *y += BAR;
            }
            *y += 7.0;
        }
        svg += &format!("<path d='M{one:.1} {top}V{y}' stroke='{INK}' stroke-width='1.5'/>\n");
        *y += 28.0;
        svg + &text(one - 8.0, *y - 13.0, "text-anchor='end'", "← slower")
            + &text(one + 8.0, *y - 13.0, "", "faster →")
    }
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y}' {style}>{words}</text>\n")
}

fn bar(from: f64, to: f64, y: f64, colour: &str) -> String {
    let (width, height) = (to - from, BAR - 1.0);
    format!("<rect x='{from:.1}' y='{y}' width='{width:.1}' height='{height}' fill='{colour}'/>\n")
}

pub fn draw(page: &str) -> Fallible<String> {
    let mut tables = Vec::new();
    for panel in &PANELS {
        let missing = || format!("the page has no whole table for \"{}\"", panel.title);
        tables.push(panel.rows(page).ok_or_else(missing)?);
    }
    // A table rounds the worst losses to zero, which has no logarithm.
    let log = |speed: f64| speed.max(0.005).ln();
    let logs = tables
        .iter()
        .flatten()
        .flat_map(|(_, speeds)| speeds)
        .map(|&speed| log(speed));
    let (least, most) = (logs.clone().fold(-1.0, f64::min), logs.fold(1.0, f64::max));
    let x_of = |speed| LEFT + (RIGHT - LEFT) * (log(speed) - least) / (most - least);

    let mut height = 0.0;
    let panels = PANELS.iter().zip(&tables);
    let svg = String::from_iter(panels.map(|(panel, rows)| panel.draw(rows, x_of, &mut height)));
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' role='img' font-family='sans-serif' font-size='14' \
         fill='{INK}'>\n<title>cotick's speed against plain code</title>\n{svg}</svg>\n"
    ))
}
