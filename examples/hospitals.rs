//! A ring of hospitals that pass patients on when they are full. Each is an entity, so they run in
//! parallel, and the ambulance's drive is the lookahead.

mod common;

use std::process::ExitCode;
use std::time::Instant;

use cotick::process::{Env, Processes, Resource, SharedTally};
use cotick::statistics::Tally;
use cotick::{EntityId, FloatTime, Placement, Simulation, Timed};
use rand::RngExt;
use rand_distr::Exp1;

use common::{Arguments, Fallible, Summary};

const USAGE: &str = "hospitals [--hospitals N] [--days N] [--threads N] [--json]";

// Times are in hours.
const DRIVE: f64 = 1.0;
const WARM_UP: f64 = 48.0;

struct Patient {
    fell_ill: f64,
    /// 0 is the most urgent.
    triage: u8,
}

/// What a hospital reports at the end.
struct Report {
    waits: Tally,
    occupancy: f64,
    passed_on: u64,
}

type Region = Timed<FloatTime, Report>;

#[derive(Clone, Copy)]
struct Hospital {
    env: Env<Patient, Region>,
    next: EntityId,
    beds: Resource,
    doctors: Resource,
    waits: SharedTally,
}

impl Hospital {
    async fn open(env: Env<Patient, Region>, next: EntityId, hours: f64) {
        let hospital = Self {
            env,
            next,
            beds: env.resource(52).named("beds"),
            doctors: env.resource(6).named("doctors"),
            waits: env.tally(),
        };
        env.spawn(hospital.walk_ins());
        env.spawn(hospital.ambulances());
        env.sleep(WARM_UP).await;
        env.reset_statistics();
        env.sleep(hours).await;
        let beds = hospital.beds.usage();
        env.emit(Report {
            waits: hospital.waits.get(),
            occupancy: beds.utilization(),
            passed_on: beds.abandoned,
        });
    }

    async fn walk_ins(self) {
        loop {
            self.pause(0.1).await;
            let fell_ill = self.env.now();
            let triage = self.env.rng().random_range(0..3);
            self.env.spawn(self.treat(Patient { fell_ill, triage }));
        }
    }

    async fn ambulances(self) {
        loop {
            let patient = self.env.inbox().get().await;
            self.env.spawn(self.treat(patient));
        }
    }

    async fn treat(self, patient: Patient) {
        let admission = self.beds.acquire().priority(patient.triage);
        let Some(_bed) = self.env.within(0.5, admission).await else {
            return self.env.send(self.next, patient, DRIVE);
        };
        self.waits.record(self.env.now() - patient.fell_ill);
        let doctor = self.doctors.acquire().priority(patient.triage).await;
        self.pause(0.4).await;
        drop(doctor);
        self.pause(4.0).await;
    }

    async fn pause(self, mean: f64) {
        let delay = mean * self.env.rng().sample::<f64, _>(Exp1);
        self.env.sleep(delay).await;
    }
}

fn simulate(count: u64, days: u32, threads: usize, placement: Placement) -> Fallible<Summary> {
    let region = Simulation::<Processes<Patient, Region>, _>::default();
    let mut region = (region.lookahead(DRIVE).threads(threads)).placement(placement);
    let hours = 24.0 * f64::from(days);
    for index in 0..count {
        let next = EntityId::new((index + 1) % count);
        Processes::new(move |env| Hospital::open(env, next, hours)).start(&mut region)?;
    }
    region.run_for(WARM_UP + hours + DRIVE)?;

    let (mut waits, mut occupancy, mut passed_on) = (Tally::new(), 0.0, 0);
    for report in region.drain_records() {
        waits.merge(&report.waits);
        occupancy += report.occupancy / count as f64;
        passed_on += report.passed_on;
    }
    Ok(Summary::default()
        .with("admitted", waits.count())
        .with("passed_on", passed_on)
        .with("occupancy", occupancy)
        .with("mean_wait", waits.mean())
        .with("wait_99", waits.quantile(0.99)))
}

fn hospitals(arguments: &mut Arguments) -> Fallible<Summary> {
    let count = arguments.take("hospitals")?.unwrap_or(200);
    let days = arguments.take("days")?.unwrap_or(30);
    let threads = arguments.threads()?;
    if !(1..=100_000).contains(&count) || days == 0 {
        return Err("it needs 1 to 100,000 hospitals, and at least a day".into());
    }
    arguments.finish()?;
    let start = Instant::now();
    let summary = simulate(count, days, threads, Placement::default())?;
    Ok(summary.with("seconds", start.elapsed().as_secs_f64()))
}

fn main() -> ExitCode {
    common::summarize(USAGE, hospitals)
}

#[test]
fn one_result_on_any_number_of_threads() {
    let on = |threads| {
        simulate(6, 2, threads, Placement::Even)
            .unwrap()
            .render(true)
    };
    let serial = on(1);
    assert!(!serial.contains("\"passed_on\":0,"), "{serial}");
    assert_eq!([on(2), on(3)], [serial.clone(), serial]);
}
