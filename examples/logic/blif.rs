//! Reads one combinational model in the Berkeley Logic Interchange Format.

use std::collections::HashMap;

use super::circuit::{Circuit, Cover, Literal, Net};
use super::text::{self, Problem};

/// Notes on timing, area and origin, which cannot change what a circuit computes.
const ANNOTATIONS: &[&str] = &[
    ".area",
    ".attr",
    ".cname",
    ".default_input_arrival",
    ".default_input_drive",
    ".default_max_input_load",
    ".default_output_load",
    ".default_output_required",
    ".delay",
    ".input_arrival",
    ".input_drive",
    ".max_input_load",
    ".output_load",
    ".output_required",
    ".param",
    ".wire",
    ".wire_load_slope",
];

pub fn parse(text: &str) -> Result<Circuit, Problem> {
    let mut reader = Reader::default();
    let mut words = Vec::new();
    let mut lines = text::lines(text).peekable();
    while let Some((line, text)) = lines.next() {
        let (code, _) = text::split_comment(text);
        let continued = code.strip_suffix('\\');
        if words.is_empty() {
            reader.line = line;
        }
        words.extend(continued.unwrap_or(code).split_whitespace());
        if continued.is_none() || lines.peek().is_none() {
            let result = reader.statement(&words);
            result.map_err(|message| Problem::at(reader.line, message))?;
            words.clear();
        }
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    /// Where the current statement starts.
    line: usize,
    ids: HashMap<&'a str, u32>,
    nets: Vec<Net>,
    sources: Vec<Source>,
    inputs: Vec<u32>,
    outputs: Vec<u32>,
    /// The net whose rows come next.
    open: Option<u32>,
    ended: bool,
    /// The circuit itself, once `.exdc` has begun the network of its don't-cares. That one only says
    /// which outputs an optimiser may change, so it is checked for syntax and then dropped.
    main: Option<Box<Self>>,
}

/// The lines on which a net is first named, and driven.
struct Source {
    named: usize,
    driven: Option<usize>,
}

impl<'a> Reader<'a> {
    fn statement(&mut self, words: &[&'a str]) -> Result<(), String> {
        let Some((&first, names)) = words.split_first() else {
            return Ok(());
        };
        match first {
            ".model" if self.ended || self.main.is_some() || !self.nets.is_empty() => {
                return Err("a second `.model` is not supported: flatten the design".into());
            }
            _ if self.ended => return Err(format!("{} comes after `.end`", quote(first))),
            _ if !first.starts_with('.') => return self.row(words),
            _ => self.open = None,
        }
        match first {
            ".model" => {}
            ".inputs" => {
                for name in names {
                    let id = self.drive(name)?;
                    self.inputs.push(id);
                }
            }
            ".outputs" => {
                let ids = self.ids(names);
                self.outputs.extend(ids);
            }
            ".names" => {
                let (name, inputs) = names.split_last().ok_or("`.names` names no net")?;
                let inputs = self.ids(inputs);
                let id = self.drive(name)?;
                self.nets[id as usize].inputs = inputs;
                self.open = Some(id);
            }
            ".exdc" if self.main.is_some() => return Err("a model has only one `.exdc`".into()),
            ".exdc" => self.main = Some(Box::new(std::mem::take(self))),
            ".end" => self.ended = true,
            _ if ANNOTATIONS.contains(&first) => {}
            _ => {
                return Err(format!(
                    "unsupported directive {}: gates must be combinational, and given by `.names`",
                    quote(first)
                ));
            }
        }
        Ok(())
    }

    fn row(&mut self, words: &[&str]) -> Result<(), String> {
        let Some(id) = self.open else {
            let found = quote(words[0]);
            return Err(format!("expected a directive, but found {found}"));
        };
        let net = &mut self.nets[id as usize];
        add_row(&mut net.cover, net.inputs.len(), words)
            .map_err(|message| format!("in a row of net `{}`: {message}", net.name))
    }

    fn ids(&mut self, names: &[&'a str]) -> Vec<u32> {
        names.iter().map(|name| self.id(name)).collect()
    }

    fn id(&mut self, name: &'a str) -> u32 {
        *self.ids.entry(name).or_insert_with(|| {
            self.nets.push(Net {
                name: name.into(),
                ..Net::default()
            });
            self.sources.push(Source {
                named: self.line,
                driven: None,
            });
            u32::try_from(self.nets.len() - 1).expect("a circuit has under 2^32 nets")
        })
    }

    fn drive(&mut self, name: &'a str) -> Result<u32, String> {
        let id = self.id(name);
        match self.sources[id as usize].driven.replace(self.line) {
            Some(first) => Err(format!(
                "net `{name}` is driven twice, first on line {first}"
            )),
            None => Ok(id),
        }
    }

    fn finish(self) -> Result<Circuit, Problem> {
        if let Some(main) = self.main {
            return main.finish();
        }
        let mut nets = self.nets.iter().zip(&self.sources);
        if let Some((net, source)) = nets.find(|(_, source)| source.driven.is_none()) {
            let name = visible(&net.name);
            let message = format!("net `{name}` is undriven: no input or gate sets it");
            return Err(Problem::at(source.named, message));
        }
        if self.outputs.is_empty() {
            let message = "the file ends without naming any `.outputs`";
            return Err(Problem::at(self.line.max(1), message));
        }
        Ok(Circuit::new(self.nets, self.inputs, self.outputs))
    }
}

/// The last word is the output. The inputs may be in several, since long rows are continued.
fn add_row(cover: &mut Cover, width: usize, words: &[&str]) -> Result<(), String> {
    let (&output, inputs) = words.split_last().expect("a statement has a word");
    let inverted = match output {
        "0" => true,
        "1" => false,
        _ => {
            let found = quote(output);
            return Err(format!("expected an output of 0 or 1, but found {found}"));
        }
    };
    let mut row = Vec::new();
    let mut pin = 0;
    for symbol in inputs.iter().flat_map(|word| word.chars()) {
        match symbol {
            '0' | '1' => row.push(Literal {
                pin,
                negated: symbol == '0',
            }),
            '-' => {}
            _ => return Err(format!("an input is 0, 1 or -, not {symbol:?}")),
        }
        pin += 1;
    }
    if pin as usize != width {
        return Err(format!(
            "expected a column for each input ({width}) before the output, but found {pin}"
        ));
    }
    if !cover.rows.is_empty() && cover.inverted != inverted {
        return Err("on-set and off-set rows are mixed: all must end in 1, or all in 0".into());
    }
    cover.inverted = inverted;
    cover.rows.push(row);
    Ok(())
}

/// The start of a word, made safe to print: the file may not be text at all.
fn quote(word: &str) -> String {
    let start: String = word.chars().take(40).collect();
    format!("`{}`", visible(&start))
}

/// Escapes what would not show, but not the quotes and backslashes that tools put in names.
fn visible(word: &str) -> String {
    let show = |symbol: char| match symbol {
        '!'..='~' => symbol.to_string(),
        _ => symbol.escape_debug().to_string(),
    };
    word.chars().map(show).collect()
}
