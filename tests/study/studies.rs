//! Replications over a grid.

use std::convert::Infallible;
use std::error::Error;

use cotick::Random;
use cotick::study::{Results, Study, StudyError};
use rand::RngExt;

fn noisy(threads: usize, replications: u64, seed: u64) -> Results<(f64, &'static str)> {
    let study = Study::new()
        .vary("offset", [0.0, 0.25])
        .vary("name", ["a", "bc", "def"]);
    let model = |&(offset, name): &(f64, &str), seed| {
        let noise: f64 = Random::new(seed, "noise").random();
        Ok::<_, Infallible>([
            ("value", offset + 100.0 * noise),
            ("length", name.len() as f64),
        ])
    };
    (study.threads(threads).replications(replications).seed(seed))
        .run(model)
        .unwrap()
}

#[test]
fn one_result_on_any_number_of_threads() {
    let serial = noisy(1, 50, 0);
    assert_eq!(
        [noisy(2, 50, 0), noisy(5, 50, 0)],
        [serial.clone(), serial.clone()]
    );
    assert_ne!(noisy(1, 50, 1), serial);
    let samples = |results: Results<_>| results.samples(&(0.25, "bc"), "value").unwrap();
    assert_eq!(samples(noisy(2, 10, 0)), samples(serial)[..10]);
}

#[test]
fn common_random_numbers_show_a_small_difference() {
    let results = noisy(0, 30, 0);
    assert!(results.estimate(&(0.0, "a"), "value").unwrap().margin > 5.0);
    let difference = results
        .difference(&(0.25, "a"), &(0.0, "a"), "value")
        .unwrap();
    assert!((difference.mean - 0.25).abs() + difference.margin < 1e-9);
    assert_eq!(results.estimate(&(0.0, "def"), "length").unwrap().mean, 3.0);
    assert_eq!(results.estimate(&(0.5, "a"), "value"), None);
    assert_eq!(results.estimate(&(0.0, "a"), "width"), None);
}

#[test]
fn a_single_run_has_all_the_threads_that_were_asked_for() {
    let threads = rayon::current_num_threads() + 1;
    let study = Study::new().vary("x", [0]).replications(1).threads(threads);
    let model = |_: &_, _| Ok::<_, Infallible>([("threads", rayon::current_num_threads() as f64)]);
    let samples = study.run(model).unwrap().samples(&(0,), "threads");
    assert_eq!(samples.unwrap(), [threads as f64]);
}

#[test]
fn progress_counts_every_run() {
    let mut seen = Vec::new();
    let study = Study::new().vary("x", 0..2).replications(2);
    let study = study.progress(|done, total| seen.push((done, total)));
    study.run(|_, _| Ok::<_, Infallible>([("y", 0.0)])).unwrap();
    assert_eq!(seen, [(1, 4), (2, 4), (3, 4), (4, 4)]);
}

#[test]
fn tables_keep_text_as_text() {
    let study = Study::new()
        .vary("rule, or \"policy\"", ["=1+1", "a\nb"])
        .vary("x", [-2]);
    let model = |&(rule, x): &(&str, i32), _| {
        Ok::<_, Infallible>([("@y", f64::from(x) * rule.len() as f64)])
    };
    let results = study.replications(2).run(model).unwrap();
    let (mut estimates, mut samples) = (Vec::new(), Vec::new());
    results.write_csv(&mut estimates).unwrap();
    results.write_samples_csv(&mut samples).unwrap();
    let expected = r#""rule, or ""policy""",x,measure,mean,low,high
"'=1+1",-2,"'@y",-8,-8,-8
"a
b",-2,"'@y",-6,-6,-6
"#;
    assert_eq!(String::from_utf8(estimates).unwrap(), expected);
    let expected =
        "\"rule, or \"\"policy\"\"\",x,replication,\"'@y\"\n\"'=1+1\",-2,0,-8\n\"'=1+1\",-2,1,-8\n";
    assert!(String::from_utf8(samples).unwrap().starts_with(expected));

    let table = noisy(1, 2, 0).to_string();
    assert_eq!(table.lines().count(), 7);
    assert!(table.ends_with("3 ± 0"), "{table}");
}

#[test]
fn each_row_is_labelled_with_its_own_point() {
    let study = Study::new().vary("tens", [1, 2, 3]).vary("ones", [4, 5]);
    let model =
        |&(tens, ones): &(u8, u8), _| Ok::<_, Infallible>([("y", f64::from(10 * tens + ones))]);
    let (results, mut csv) = (study.replications(1).run(model).unwrap(), Vec::new());
    results.write_samples_csv(&mut csv).unwrap();
    assert_eq!(
        String::from_utf8(csv).unwrap(),
        "tens,ones,replication,y\n1,4,0,14\n1,5,0,15\n2,4,0,24\n2,5,0,25\n3,4,0,34\n3,5,0,35\n"
    );
}

#[test]
fn the_first_failure_names_its_point_and_a_seed_that_repeats_it() {
    let fails = |x: u8, seed: u64| x > 0 && seed.is_multiple_of(5);
    let messages = [1, 4].map(|threads| {
        let study = Study::new().vary("x", 0..3).threads(threads);
        let model = |&(x,): &(u8,), seed| match fails(x, seed) {
            true => Err(std::fmt::Error),
            false => Ok([("y", 0.0)]),
        };
        let error = study.run(model).unwrap_err();
        assert!(error.source().unwrap().is::<std::fmt::Error>());
        assert!(matches!(&error, StudyError::Replication { point, seed, .. }
            if point == "x = 1" && fails(1, *seed)));
        error.to_string()
    });
    assert_eq!(messages[0], messages[1]);
    assert!(messages[0].contains("x = 1"), "{}", messages[0]);
}

#[test]
fn panics_and_mismatched_measures_are_failures() {
    let message = |model: fn(u8) -> Vec<&'static str>| {
        let measures = |x| model(x).into_iter().map(|name| (name, 0.0));
        let outcome = (Study::new().vary("x", 0..2)).run(|&(x,), _| Ok::<_, String>(measures(x)));
        outcome.unwrap_err().source().unwrap().to_string()
    };
    assert_eq!(message(|_| panic!("oh")), "the model panicked: oh");
    assert_eq!(
        message(|_| vec!["a", "a"]),
        r#"two of ["a", "a"] have one name"#
    );
    assert_eq!(
        message(|x| vec![["a", "b"][usize::from(x)]]),
        r#"it measured ["b"], but the first run ["a"]"#
    );
}

#[test]
fn impossible_settings_are_refused_before_any_run() {
    let one = || Study::new().vary("x", 0..1u64);
    for study in [
        one().replications(0),
        one().replications(u64::MAX),
        one().confidence(95.0),
        one().confidence(f64::NAN),
        Study::new().vary("x", 0..0),
        Study::new().vary("x", 0..u64::MAX),
    ] {
        let outcome = study.run(|_, _| Err::<[(&str, f64); 0], _>("it ran"));
        assert!(matches!(outcome, Err(StudyError::Setup(_))));
    }
}
