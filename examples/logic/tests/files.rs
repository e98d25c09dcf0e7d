//! The ways in which files are written, and written wrongly.

use super::simulate;
use crate::{blif, read};

const XOR: &str = ".model xor\n.inputs a b\n.outputs y\n.names a b y\n01 1\n10 1\n.end\n";
const PAIRS: &str = "00\n01\n10\n11\n";

#[test]
fn spelling_does_not_matter() {
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \n\n\t"),
        ("\n", "# note \\\n"),
        (" ", "\t"),
        (" ", " \\\n"),
        (" ", "\\ \r\n  "),
        ("01 1", "0\\\n1 1"),
        (".inputs a b", ".inputs a\n.inputs\n.inputs b"),
        (".model xor", ""),
        (".names", ".default_input_arrival 0 0\n.names"),
        ("\n.end\n", ""),
        ("\n.end\n", " \\"),
        ("01 1\n10 1", "00 0\n11 0"),
    ] {
        let printed = simulate(&XOR.replace(from, to), PAIRS, 1);
        assert_eq!(printed.as_deref(), Ok("0\n1\n1\n0\n"), "with {to:?}");
    }
    let vectors = "# a b\r\n0 0\r\n\r\n\t0_1 # one\r\n1,0\n1;1";
    assert_eq!(simulate(XOR, vectors, 1).unwrap(), "0\n1\n1\n0\n");
    assert_eq!(simulate(XOR, "", 1).unwrap(), "");
}

#[test]
fn dont_cares_leave_the_outputs_as_they_are() {
    for ending in [
        ".exdc\n.names a b y\n11 1\n.end",
        ".exdc\n.inputs a b\n.outputs y\n.names a t\n1 1\n.names t y\n0 0",
        ".exdc\n.end",
    ] {
        let printed = simulate(&XOR.replace(".end", ending), PAIRS, 1);
        assert_eq!(printed.as_deref(), Ok("0\n1\n1\n0\n"), "with {ending:?}");
    }
}

#[test]
fn encoding_does_not_matter() {
    let marked = format!("\u{feff}{XOR}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"# caf\xe9\n", XOR.as_bytes()].concat();
    let path = std::env::temp_dir().join(format!("cotick-logic-{}.blif", std::process::id()));
    for bytes in [marked.into_bytes(), utf16, latin1] {
        std::fs::write(&path, bytes).unwrap();
        let circuit = read(&path, blif::parse);
        std::fs::remove_file(&path).unwrap();
        assert_eq!(circuit.unwrap().nets.len(), 3);
    }
}

#[test]
fn outputs_can_be_inputs_constants_or_repeats() {
    let constants = ".outputs one none zero one\n.names one\n1\n.names none\n.names zero\n 0\n";
    assert_eq!(simulate(constants, "\n", 1).unwrap(), "1001\n");
    let circuit = format!(".inputs a\n.outputs a\n{constants}");
    assert_eq!(simulate(&circuit, "0\n1\n", 1).unwrap(), "01001\n11001\n");
}

#[test]
fn a_bad_circuit_is_refused_with_its_line_and_cause() {
    for (from, to, line, cause) in [
        (".end", ".latch y q", 7, "unsupported directive `.latch`"),
        (".end", ".subckt \\\nf", 7, "directive `.subckt`"),
        (".end", ".end\n.model b", 8, "a second `.model`"),
        (".end", ".end\n11 1", 8, "`11` comes after `.end`"),
        (".end", ".exdc\n.model b", 8, "a second `.model`"),
        (".end", ".exdc\n.exdc", 8, "only one `.exdc`"),
        (".end", ".exdc\n.names a y\nx 1", 9, "not 'x'"),
        (".names", ".exdc\n.names", 3, "net `y` is undriven"),
        (".end", ".names", 7, "names no net"),
        (
            ".end",
            ".names y",
            7,
            "`y` is driven twice, first on line 4",
        ),
        (
            ".end",
            ".names a",
            7,
            "`a` is driven twice, first on line 2",
        ),
        (".inputs a b", ".inputs a b a", 2, "`a` is driven twice"),
        (".inputs a b", ".inputs a", 4, "net `b` is undriven"),
        (".outputs y", ".outputs z", 3, "net `z` is undriven"),
        (".outputs y", ".outputs y'\0", 3, r"net `y'\0` is undriven"),
        (".outputs y", "", 7, "without naming any `.outputs`"),
        (".names a b y", "", 5, "a directive, but found `01`"),
        ("10 1", "11 0", 6, "net `y`: on-set and off-set rows"),
        ("10 1", "100 1", 6, "(2) before the output, but found 3"),
        ("10 1", "1 1", 6, "(2) before the output, but found 1"),
        ("10 1", "1x 1", 6, "not 'x'"),
        ("10 1", "10", 6, "output of 0 or 1, but found `10`"),
    ] {
        let error = simulate(&XOR.replace(from, to), PAIRS, 1).unwrap_err();
        assert!(error.starts_with(&format!("line {line}: ")), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_bad_vector_is_refused_with_its_line_and_cause() {
    for (vector, cause) in [
        ("1", "found 1"),
        ("1,", "found 1"),
        ("101", "found 3"),
        ("1x", "not 'x'"),
        ("#N/A\t1", "error #N/A"),
        ("1,#DIV/0!", "error #DIV/0!"),
    ] {
        let error = simulate(XOR, &format!("00\r\n\r\n{vector}\r\n"), 1).unwrap_err();
        assert!(error.starts_with("line 3: "), "{error}");
        assert!(error.ends_with(cause), "{error}");
    }
}
