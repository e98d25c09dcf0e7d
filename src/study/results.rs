//! What a study measured, and its tables.

use std::fmt;
use std::io::{self, BufWriter, Write};

use super::grid::Grid;
use crate::statistics::Estimate;

/// Every measure of every run of a [`Study`](super::Study). It prints as a table of estimates.
///
/// A look-up gives `None` for a point or a measure that the study did not have.
#[derive(Clone, Debug, PartialEq)]
pub struct Results<P> {
    pub(super) grid: Grid<P>,
    pub(super) measures: Vec<String>,
    pub(super) replications: usize,
    pub(super) confidence: f64,
    /// By point, then replication, then measure.
    pub(super) samples: Vec<f64>,
}

impl<P: PartialEq> Results<P> {
    /// A measure's value in each replication at a point.
    pub fn samples(&self, point: &P, measure: &str) -> Option<Vec<f64>> {
        let point = self.points().iter().position(|other| other == point)?;
        let measure = self.measures.iter().position(|other| other == measure)?;
        Some(self.column(point, measure).collect())
    }

    /// A measure's mean at a point, with its confidence interval.
    pub fn estimate(&self, point: &P, measure: &str) -> Option<Estimate> {
        Some(Estimate::new(
            self.samples(point, measure)?,
            self.confidence,
        ))
    }

    /// How much greater a measure is at `point` than at `base`, from the pairs of runs that share a seed.
    pub fn difference(&self, point: &P, base: &P, measure: &str) -> Option<Estimate> {
        let pairs = (self.samples(point, measure)?.into_iter()).zip(self.samples(base, measure)?);
        let differences = pairs.map(|(value, base)| value - base);
        Some(Estimate::new(differences, self.confidence))
    }
}

impl<P> Results<P> {
    /// The points, with the last parameter varying fastest.
    pub fn points(&self) -> &[P] {
        &self.grid.points
    }

    /// Writes a row for each point and measure: the parameters, `measure`, `mean`, `low` and `high`.
    ///
    /// Text that a spreadsheet would run as a formula is written after an apostrophe.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        let header = ["measure", "mean", "low", "high"];
        write_row(&mut out, self.grid.names().chain(header), [])?;
        for point in 0..self.points().len() {
            for (name, estimate) in self.measures.iter().zip(self.estimates(point)) {
                let numbers = [estimate.mean, estimate.low(), estimate.high()];
                write_row(&mut out, self.grid.values(point).chain([&**name]), numbers)?;
            }
        }
        out.flush()
    }

    /// As [`write_csv`](Self::write_csv), with a row for each run: the parameters, `replication` and
    /// the measures.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_samples_csv(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        let measures = self.measures.iter().map(String::as_str);
        let header = self.grid.names().chain(["replication"]).chain(measures);
        write_row(&mut out, header, [])?;
        for point in 0..self.points().len() {
            for replication in 0..self.replications {
                let values = self.row(point, replication).iter().copied();
                let numbers = [replication as f64].into_iter().chain(values);
                write_row(&mut out, self.grid.values(point), numbers)?;
            }
        }
        out.flush()
    }

    fn row(&self, point: usize, replication: usize) -> &[f64] {
        let width = self.measures.len();
        &self.samples[(point * self.replications + replication) * width..][..width]
    }

    fn column(&self, point: usize, measure: usize) -> impl Iterator<Item = f64> {
        (0..self.replications).map(move |replication| self.row(point, replication)[measure])
    }

    fn estimates(&self, point: usize) -> impl Iterator<Item = Estimate> {
        (0..self.measures.len())
            .map(move |measure| Estimate::new(self.column(point, measure), self.confidence))
    }
}

fn write_row<'a>(
    out: &mut impl Write,
    texts: impl Iterator<Item = &'a str>,
    numbers: impl IntoIterator<Item = f64>,
) -> io::Result<()> {
    let numbers = numbers.into_iter().map(|number| number.to_string());
    let fields = Vec::from_iter(texts.map(csv_field).chain(numbers));
    writeln!(out, "{}", fields.join(","))
}

fn csv_field(text: &str) -> String {
    let is_number = text.parse().is_ok_and(f64::is_finite);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula || text.contains([',', '"', '\n', '\r', ';', '\t']) {
        let guard = if is_formula { "'" } else { "" };
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

impl<P> fmt::Display for Results<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = self.grid.names().map(String::from);
        let mut rows = vec![Vec::from_iter(header.chain(self.measures.iter().cloned()))];
        for point in 0..self.points().len() {
            let estimates = self.estimates(point).map(|estimate| estimate.to_string());
            let values = self.grid.values(point).map(String::from);
            rows.push(values.chain(estimates).collect());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths = Vec::from_iter((0..rows[0].len()).filter_map(width));
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths);
            Vec::from_iter(cells.map(|(cell, &width)| format!("{cell:>width$}"))).join("   ")
        };
        f.write_str(&Vec::from_iter(rows.iter().map(line)).join("\n"))
    }
}
