//! A pacer's inputs, and their recordings. The inputs are spread over 16 ticks.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use cotick::EntityId;
use cotick::realtime::{ManualClock, Pacer, Rate, Recording, Replay};

use crate::model::{Event, Plain, Sim, TIMES, counters, nothing, target};
use crate::{Call, Settle};

type Input = (EntityId, Event);

const NAME: &str = "counters";

fn inputs(tick: u64, len: u64) -> impl Iterator<Item = Input> {
    let each = len / TIMES;
    (tick * each..(tick + 1) * each).map(move |n| (EntityId::new(target(n, len).0), Event::Add(n)))
}

fn pacer(len: u64) -> Pacer<Sim> {
    Pacer::fixed(counters(len), Rate::hz(1.0).unwrap()).clock(ManualClock::new())
}

fn recorder(len: u64) -> Pacer<Sim> {
    pacer(len).record(NAME, [])
}

fn play(pacer: &mut Pacer<Sim>, len: u64, tick: impl Fn(&mut Pacer<Sim>)) -> u64 {
    let handle = pacer.handle();
    for nth in 0..TIMES {
        inputs(nth, len).for_each(|input| assert!(handle.send(input).is_ok()));
        tick(pacer);
    }
    pacer.report().inputs
}

fn by_tick(pacer: &mut Pacer<Sim>, len: u64) -> u64 {
    play(pacer, len, |pacer| _ = pacer.tick().unwrap())
}

fn by_advance(pacer: &mut Pacer<Sim>, len: u64) -> u64 {
    play(pacer, len, |pacer| {
        pacer.advance(Duration::from_secs(1), |_, _| {}).unwrap();
    })
}

fn by_channel(plain: &mut Plain, len: u64) -> u64 {
    let (sender, receiver) = mpsc::channel();
    for tick in 0..TIMES {
        inputs(tick, len).for_each(|input| sender.send(input).unwrap());
        (receiver.try_iter()).for_each(|(to, event)| plain.handle(tick, to.index(), event));
    }
    len
}

fn recording(len: u64) -> Recording<Input> {
    let mut pacer = recorder(len);
    by_tick(&mut pacer, len);
    pacer.recording().unwrap().clone()
}

fn list(len: u64) -> Vec<(u64, Input)> {
    Vec::from_iter((0..TIMES).flat_map(|tick| inputs(tick, len).map(move |input| (tick, input))))
}

fn encode(&(to, event): &Input, bytes: &mut Vec<u8>) -> std::io::Result<()> {
    let Event::Add(n) = event else {
        panic!("all inputs are additions")
    };
    bytes.write_all([to.index(), n].map(u64::to_le_bytes).as_flattened())
}

fn decode(bytes: &[u8]) -> Option<Input> {
    let [to, n] = [bytes.first_chunk()?, bytes.last_chunk()?].map(|word| u64::from_le_bytes(*word));
    Some((EntityId::new(to), Event::Add(n)))
}

fn sum(inputs: &[(u64, Input)]) -> u64 {
    inputs.iter().map(|(time, (to, _))| time * to.index()).sum()
}

impl Settle for Pacer<Sim> {
    fn settle(self) -> u64 {
        self.into_model().settle()
    }
}

impl Settle for (Sim, Replay<Sim>) {
    fn settle(self) -> u64 {
        self.0.settle()
    }
}

impl Settle for Recording<Input> {
    fn settle(self) -> u64 {
        sum(self.inputs())
    }
}

impl Settle for Vec<(u64, Input)> {
    fn settle(self) -> u64 {
        sum(&self)
    }
}

pub fn calls() -> Vec<Call> {
    let to_replay = |len| (counters(len), Replay::new(recording(len)));
    let to_loop = |len| (Plain::counters(len), list(len));
    vec![
        Call::new("realtime/inputs")
            .by("send and tick", pacer, by_tick)
            .by("send and tick, recorded", recorder, by_tick)
            .by("send and advance", pacer, by_advance)
            .by("mpsc and a plain loop", Plain::counters, by_channel),
        Call::new("realtime/replay")
            .by("Replay", to_replay, |(sim, replay), _| {
                replay.run(sim).unwrap();
                nothing(sim)
            })
            .by("plain", to_loop, |(plain, list), _| {
                for (time, (to, event)) in list.drain(..) {
                    plain.handle(time, to.index(), event);
                }
                0
            }),
        Call::new("realtime/write+read")
            .by("Recording", recording, |recording, _| {
                let mut bytes = Vec::new();
                recording.write(&mut bytes, encode).unwrap();
                *recording = Recording::read(&bytes[..], NAME, decode).unwrap();
                0
            })
            .by("plain bytes, unchecked", list, |list, _| {
                let mut bytes = Vec::new();
                for (time, input) in &*list {
                    bytes.extend(time.to_le_bytes());
                    encode(input, &mut bytes).unwrap();
                }
                let read = |row: &[u8]| {
                    let (time, input) = row.split_first_chunk()?;
                    Some((u64::from_le_bytes(*time), decode(input)?))
                };
                *list = bytes.chunks(24).map(|row| read(row).unwrap()).collect();
                0
            }),
    ]
}
