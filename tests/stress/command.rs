//! The command, as a user runs it.

use std::process::Command;

use serde_json::Value;

use crate::watchdog::Watchdog;

/// Whether it succeeded, its JSON, and its standard error.
fn stress(arguments: &str) -> (bool, Value, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cotick"));
    let output = command
        .args(["stress", "--json"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (
        output.status.success(),
        json,
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_short_pass_finds_nothing() {
    let (passed, json, errors) = stress("--seconds 1 --seed 7 --threads 2");
    assert!(passed, "{errors}");
    assert_eq!(
        (&json["violations"], &json["case"]),
        (&0.into(), &Value::Null)
    );
    assert!(json["operations"].as_u64().unwrap() > 0);
}

#[test]
fn a_case_runs_alone() {
    let (passed, json, errors) =
        stress("--seconds 0.01 --case queue,seed=1,threads=2,calls=50,rounds=2");
    assert!(passed, "{errors}");
    assert_eq!(
        (&json["queue_calls"], &json["engine_events"]),
        (&json["operations"], &0.into())
    );
}

#[test]
fn a_case_that_outlasts_the_patience_is_reported_with_its_command() {
    let case = "engine,seed=5,threads=2,width=20000,fuel=1000,stages=100,features=16,placement=2,trouble=1";
    let (passed, json, errors) = stress(&format!("--patience 0.2 --case {case}"));
    assert!(!passed);
    assert_eq!(
        (&json["violations"], &json["case"]),
        (&1.into(), &case.into())
    );
    assert!(errors.contains("a hang") && errors.contains(&format!("cotick stress --case {case}")));
}

#[test]
fn bad_options_are_named() {
    for (arguments, cause) in [
        ("--seconds 0", "above 0"),
        ("--seconds NaN", "above 0"),
        ("--threads 0", "--threads"),
        ("--case heap", "`queue` or `engine`"),
        ("--case queue,seed=1,threads=0", "`threads=`"),
    ] {
        let (passed, _, errors) = stress(arguments);
        assert!(!passed && errors.contains(cause), "{arguments}: {errors}");
    }
}

#[test]
fn the_watchdog_counts_looks_since_the_last_progress() {
    let mut watchdog = Watchdog::new(2);
    let seen = [1, 1, 2, 2, 2].map(|progress| watchdog.sees_hang(progress));
    assert_eq!(seen, [false, false, false, false, true]);
}
