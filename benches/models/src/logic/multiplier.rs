//! Generates an array multiplier from gates of two inputs.

const AND: &str = "11 1";
const OR: &str = "00 0";
const XOR: &str = "01 1\n10 1";

/// The BLIF of `a * b`, for operands of `bits` bits, least significant first.
pub fn blif(bits: usize) -> String {
    let mut gates = Vec::new();
    let mut gate = |rows: &str, a: &str, b: &str| {
        let net = format!("n{}", gates.len());
        gates.push(format!(".names {a} {b} {net}\n{rows}\n"));
        net
    };
    let mut product = vec![String::from("zero"); 2 * bits];
    for row in 0..bits {
        let mut carry = String::from("zero");
        for (column, sum) in product[row..row + bits].iter_mut().enumerate() {
            let term = gate(AND, &format!("a{column}"), &format!("b{row}"));
            let (one, both) = (gate(XOR, sum, &term), gate(AND, sum, &term));
            *sum = gate(XOR, &one, &carry);
            let passed = gate(AND, &one, &carry);
            carry = gate(OR, &both, &passed);
        }
        product[row + bits] = carry;
    }
    let operand = |name| String::from_iter((0..bits).map(|bit| format!(" {name}{bit}")));
    let (a, b, outputs) = (operand('a'), operand('b'), product.join(" "));
    let gates = gates.concat();
    format!(".inputs{a}{b}\n.outputs {outputs}\n.names zero\n{gates}")
}
