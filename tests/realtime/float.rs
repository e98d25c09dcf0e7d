//! Float times that were meant to fall on a tick's start, and miss it by rounding.

use cotick::realtime::Replay;
use cotick::{Context, Entity, EntityId, FloatTime, Simulation, Timed, after};

use super::*;

const STEP: f64 = 1.0 / 60.0;
const PLAYER: EntityId = EntityId::new(0);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Update,
    Chained,
    StartSeries,
    Command,
}

#[derive(Default)]
struct Player(Vec<Event>);

impl Entity<Timed<FloatTime>> for Player {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Timed<FloatTime>>) {
        self.0.push(event);
        match event {
            Event::StartSeries => _ = cx.send_periodic(PLAYER, Event::Update, after(0.0), STEP),
            Event::Chained => cx.schedule(event, after(STEP)),
            _ => {}
        }
    }
}

type Game = Simulation<Player, Timed<FloatTime>>;

fn game() -> Game {
    let mut game = Game::default().threads(1);
    game.spawn(Player::default());
    game
}

fn pace(game: Game, free: bool) -> Pacer<Game> {
    let build = if free { Pacer::free } else { Pacer::fixed };
    build(game, Rate::new(60.0, STEP).unwrap()).clock(ManualClock::new())
}

/// Runs one tick, and returns its events.
fn events(pacer: &mut Pacer<Game>) -> Vec<Event> {
    next(pacer);
    std::mem::take(&mut pacer.model_mut()[PLAYER].0)
}

#[test]
fn series_begun_in_mid_game_run_once_in_every_tick() {
    for free in [false, true] {
        let mut game = game();
        game.send(PLAYER, Event::Chained, after(0.0)).unwrap();
        let (mut pacer, mut series) = (pace(game, free), 0);
        for tick in 0..3600 {
            if tick % 500 == 7 {
                let game = pacer.model_mut();
                (game.send_periodic(PLAYER, Event::Update, after(0.0), STEP)).unwrap();
                series += 1;
            } else if tick % 500 == 123 {
                let start = FloatTime::new(f64::from(tick) / 60.0).unwrap();
                (pacer.handle().send_at((PLAYER, Event::StartSeries), start)).unwrap();
                series += 1;
            }
            let events = events(&mut pacer);
            let count = |kind| events.iter().filter(|&&event| event == kind).count();
            let counts = [Event::Update, Event::Chained].map(count);
            assert_eq!(counts, [series, 1], "tick {tick}");
        }
        assert!((pacer.model().now().get() - 60.0).abs() < 1e-11);
    }
}

#[test]
fn a_game_resumed_again_and_again_keeps_one_update_a_tick_after_its_inputs() {
    for start in [0.0, 1234.5, 1.8e9] {
        let mut game = game();
        game.run_for(start).unwrap();
        (game.send_periodic(PLAYER, Event::Update, after(0.0), STEP)).unwrap();
        for _ in 0..12 {
            let mut pacer = pace(game, false);
            for _ in 0..307 {
                pacer.handle().send((PLAYER, Event::Command)).unwrap();
                assert_eq!(events(&mut pacer), [Event::Command, Event::Update]);
            }
            game = pacer.into_model();
        }
        assert_eq!(game.stats().late, 0);
    }
}

#[test]
fn an_input_for_a_rounded_start_is_neither_put_off_nor_late_and_replays() {
    let checksum = |game: &Game| game[PLAYER].0.len() as u64;
    let mut pacer = pace(game(), false).checksum(checksum).record("float", []);
    for tick in 0..600 {
        let start = f64::from(tick) / 60.0;
        let near = [start.next_down(), start, start.next_up()][(tick as usize + 1) % 3];
        let event = [Event::Command, Event::StartSeries][usize::from(tick == 7)];
        let sent = pacer
            .handle()
            .send_at((PLAYER, event), FloatTime::new(near).unwrap());
        assert_eq!((sent, next(&mut pacer).inputs), (Ok(()), 1));
    }
    assert_eq!(pacer.report().late_inputs, 0);
    let (mut again, recording) = (game(), pacer.recording().unwrap().clone());
    (Replay::new(recording).checksum(checksum).run(&mut again)).unwrap();
    assert_eq!(again[PLAYER].0, pacer.model()[PLAYER].0);
    assert_eq!(again.now(), pacer.model().now());
}
