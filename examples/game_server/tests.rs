use std::fs;

use serde_json::Value;

use super::*;

fn run(line: &str, path: &Path) -> Result<Value, String> {
    let argument = |word| {
        if word == "FILE" {
            path
        } else {
            Path::new(word)
        }
    };
    let arguments = Arguments::parse(USAGE, line.split(' ').map(argument));
    let summary = arguments.and_then(|mut arguments| start(&mut arguments));
    let json = summary.map_err(|error| error.to_string())?.render(true);
    Ok(serde_json::from_str(&json).unwrap())
}

#[test]
fn a_match_replays_to_its_digest_and_a_bad_file_is_refused() {
    let path = std::env::temp_dir().join(format!("cotick-match-{}.rec", std::process::id()));
    let live = "--players 300 --ticks 200 --hz 500 --threads 2 --record FILE";
    let live = run(live, &path).unwrap();
    assert_eq!(live["ticks"], 200);
    for figure in ["inputs", "kills"] {
        assert!(live[figure].as_u64() > Some(0), "{live}");
    }
    assert!(live["late_p99_us"].is_u64());
    for threads in [1, 2, 5] {
        let replayed = run(&format!("--replay FILE --threads {threads}"), &path).unwrap();
        for figure in ["ticks", "digest", "inputs", "events", "kills"] {
            assert_eq!(replayed[figure], live[figure], "{figure} on {threads}");
        }
    }

    let mut without_inputs = game::new(300, 1).unwrap();
    without_inputs.run_until(200).unwrap();
    let digest = format!("{:016x}", game::checksum(&without_inputs));
    assert_ne!(live["digest"], digest);

    let whole = fs::read(&path).unwrap();
    let files = [
        (&whole[..whole.len() / 2], "cut short"),
        (b"GIF89a", "not a cotick recording"),
    ];
    for (bytes, reason) in files {
        fs::write(&path, bytes).unwrap();
        let error = run("--replay FILE", &path).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
    fs::remove_file(path).unwrap();
}

#[test]
fn peers_and_their_recording_end_as_a_game_with_no_delay() {
    let mut plain = game::new(300, 1).unwrap();
    for tick in 0..100 {
        for (player, command) in peer::commands(tick, 300) {
            plain.send(player, command, tick).unwrap();
        }
    }
    plain.run_until(100).unwrap();
    let digest = format!("{:016x}", game::checksum(&plain));

    let path = std::env::temp_dir().join(format!("cotick-peers-{}.rec", std::process::id()));
    for (delay, threads) in [(1, 1), (7, 2), (1000, 1)] {
        let options = format!("--rollback {delay} --threads {threads} --record FILE");
        let live = format!("--players 300 --ticks 100 --hz 1e6 {options}");
        let live = run(&live, &path).unwrap();
        let replayed = run("--replay FILE", &path).unwrap();
        assert!(live["replayed_ticks"].as_u64() >= Some(100), "{live}");
        assert_eq!([&live["inputs"], &replayed["inputs"]], [1000; 2]);
        for found in [&live["digest"], &live["peer_digest"], &replayed["digest"]] {
            assert_eq!(*found, digest, "{live}");
        }
    }
    fs::remove_file(path).unwrap();
}

#[test]
fn a_match_in_the_first_format_still_replays() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/game_server/version-1.rec");
    let replayed = run("--replay FILE", &path).unwrap();
    assert_eq!(replayed["digest"], "ca795aa05336be14");
}

#[test]
fn bad_options_are_named() {
    for (line, reason) in [
        ("--hz 0", "tick rate"),
        ("--hz NaN", "tick rate"),
        ("--hz inf", "tick rate"),
        ("--players 0", "players"),
        ("--rollback 0", "--rollback"),
        ("--ticks soon", "--ticks"),
        ("--replay FILE --hz 60", "--hz"),
        ("--replay FILE", "no/such/file"),
        ("--record FILE", "no/such/file"),
    ] {
        let error = run(line, Path::new("no/such/file")).unwrap_err();
        assert!(error.contains(reason), "{line}: {error}");
    }
}
