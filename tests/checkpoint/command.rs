//! `cotick phold --save` and `--resume`.

use std::path::Path;
use std::process::Command;

/// What it printed: the output if it succeeded, or else the error.
fn phold(directory: &Path, arguments: &str) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_cotick"))
        .arg("phold")
        .args(arguments.split(' '))
        .current_dir(directory)
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[test]
fn a_resumed_run_gives_the_published_result() {
    let directory = tempfile::tempdir().unwrap();
    let phold = |arguments| phold(directory.path(), arguments).unwrap();
    phold("--entities 1000 --events 3 --work 5 --skew --seed 7 --until 123 --threads 2 --save run");
    phold("--resume run --until 300 --threads 1 --save run --seed 7 --skew --json");
    let json = phold("--resume run --until 500 --threads 3 --json");
    assert!(
        json.starts_with(r#"{"events": 175280, "digest": "02126ae228cb4aff","#),
        "{json}"
    );
}

#[test]
fn speculation_gives_the_published_result() {
    let directory = tempfile::tempdir().unwrap();
    let phold = |arguments| phold(directory.path(), arguments).unwrap();
    phold(
        "--entities 1024 --delay continuous --lookahead 0 --until 20000000000 --threads 2 --speculate --save run",
    );
    let json = phold("--resume run --until 50000000000 --threads 3 --speculate --json");
    assert!(
        json.starts_with(r#"{"events": 254159, "digest": "16de93b0ec064bc0","#),
        "{json}"
    );
}

#[test]
fn a_run_that_could_not_end_is_refused() {
    let phold = |arguments: &str| phold(Path::new("."), arguments);
    for output in ["", " --json"] {
        let huge = format!("--entities 4 --lookahead 9223372036854775807{output}");
        let error = phold(&huge).unwrap_err();
        assert!(error.contains("at most 9223372036854775793"), "{error}");
        phold(&format!("{huge} --until 9223372036854775793")).unwrap();
    }
}

#[test]
fn contradictions_and_bad_files_are_refused() {
    let directory = tempfile::tempdir().unwrap();
    let phold = |arguments: &str| phold(directory.path(), arguments);
    phold("--entities 4 --until 20 --save run").unwrap();
    std::fs::write(directory.path().join("text"), "text").unwrap();
    let options = [
        "entities 5",
        "events 1",
        "delay continuous",
        "lookahead 2",
        "work 1",
        "skew",
        "seed 2",
    ];
    for option in options {
        let error = phold(&format!("--resume run --{option}")).unwrap_err();
        assert!(
            error.contains(&format!("--{option} contradicts the checkpoint")),
            "{error}"
        );
    }
    for (arguments, expected) in [
        (
            "--resume run --until 19",
            "before the checkpoint's time, which is 20",
        ),
        (
            "--resume text",
            "from text: this is not a cotick checkpoint",
        ),
        ("--resume missing", "cannot resume from missing"),
        ("--save missing/run", "its directory does not exist"),
    ] {
        let error = phold(arguments).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
