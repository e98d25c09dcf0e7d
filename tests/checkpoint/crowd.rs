//! Models of groups, multicasts, colocation and wide rounds, whose state depends on the order of their
//! events. A committed checkpoint holds the first, so it must not change. The cluster's tests use both.

use std::ops::RangeInclusive;

use cotick::{Context, Entity, EntityId, Error, EventKey, Group, Simulation, World, after};
use rand_core::Rng;
use serde::{Deserialize, Serialize};

/// The entities at the start.
pub const PEOPLE: u64 = 30;

pub const FAMILIES: [RangeInclusive<EntityId>; 2] = [
    EntityId::new(8)..=EntityId::new(16),
    EntityId::new(19)..=EntityId::new(21),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Square {
    lookahead: u64,
    /// Whether it also spawns, and has serial events.
    is_whole: bool,
    groups: Vec<Group>,
    reserved: Option<EntityId>,
}

impl World for Square {
    type Time = i64;
    type Record = EventKey;
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Person {
    pub hash: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Call {
    /// Is passed on for ever.
    Turn,
    Shout(u64),
}

pub type Crowd = Simulation<Person, Square>;

impl Entity<Square> for Person {
    type Event = Call;

    fn handle(&mut self, call: Call, cx: &mut Context<'_, Self, Square>) {
        let value = match call {
            Call::Turn => 1,
            Call::Shout(value) => value,
        };
        let seen = value ^ cx.now() as u64 ^ u64::from(cx.is_last_in_batch()) << 9;
        self.hash = (self.hash.rotate_left(23) ^ seen).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let (Call::Turn, square) = (call, cx.world()) else {
            return;
        };
        let mut draw = |below: u64| cx.rng().next_u64() % below;
        let [other, next] = [(); 2].map(|()| EntityId::new(draw(PEOPLE)));
        let group = square.groups[draw(square.groups.len() as u64) as usize];
        let soon = after((square.lookahead + 1 + draw(3)) as i64).phase((draw(5) / 4) as u8);
        let (choice, shout) = (draw(40), Call::Shout(self.hash));
        cx.send(other, Call::Shout(!self.hash), soon);
        match choice {
            0..16 => cx.multicast(group, shout, soon),
            16..20 => {
                let key = cx.multicast_keyed(group, shout, soon);
                cx.emit(key);
            }
            20 => {
                let key = cx.multicast_periodic(group, shout, soon, 4);
                cx.emit(key);
            }
            21..26 if square.is_whole => cx.spawn(Self::default(), shout, soon),
            26..28 if square.is_whole => cx.send(EntityId::SERIAL, shout, soon),
            _ => {
                let family = FAMILIES.iter().find(|family| family.contains(&cx.id()));
                cx.send(family.map_or(cx.id(), |ids| *ids.end()), shout, after(0));
            }
        }
        cx.send(next, Call::Turn, soon);
    }

    fn handle_serial(_: Call, crowd: &mut Crowd) -> Result<(), Error<i64>> {
        if let Some(id) = crowd.world_mut().reserved.take() {
            crowd.spawn_reserved(id, Self::default())?;
        }
        let id = crowd.reserve_id();
        crowd.world_mut().reserved = Some(id);
        crowd.send(id, Call::Shout(7), after(2))?;
        regroup(crowd, id.index());
        Ok(())
    }
}

/// Frees two groups and makes one, so that a place is left free.
pub fn regroup(crowd: &mut Crowd, number: u64) {
    let ids = (0..12).map(|step| EntityId::new((number + step * step) % PEOPLE));
    let spare = crowd.group([]);
    crowd.free_group(spare).unwrap();
    crowd.free_group(crowd.world().groups[1]).unwrap();
    crowd.world_mut().groups[1] = crowd.group(ids);
}

/// The crowd without its people. It starts at a negative time.
pub fn settings(seed: u64, lookahead: u64, is_whole: bool) -> Crowd {
    let square = Square {
        lookahead,
        is_whole,
        groups: vec![Group::ALL],
        reserved: None,
    };
    let mut crowd = Crowd::with_world(square).seed(seed).start_at(-3);
    let lists: [Vec<u64>; 6] = [
        (0..PEOPLE).step_by(3).chain([3, 3]).collect(),
        (0..12).collect(),
        (9..PEOPLE).rev().collect(),
        (14..25).collect(),
        vec![29, 2],
        vec![],
    ];
    for list in lists {
        let group = crowd.group(list.into_iter().map(EntityId::new));
        crowd.world_mut().groups.push(group);
    }
    crowd.lookahead(lookahead as i64)
}

/// The first events, for a crowd or for the part of it that has `ids`.
pub fn start(crowd: &mut Crowd, ids: impl Iterator<Item = EntityId>) {
    (crowd.multicast_periodic(Group::ALL, Call::Shout(5), -1, 3)).unwrap();
    for id in ids.filter(|id| id.index() % 2 == 0) {
        crowd.send(id, Call::Turn, after(0)).unwrap();
    }
}

pub fn crowd(settings: Crowd) -> Crowd {
    let mut crowd = settings;
    crowd.extend((0..PEOPLE).map(|_| Person::default()));
    for family in FAMILIES {
        crowd.colocate(family).unwrap();
    }
    start(&mut crowd, (0..PEOPLE).map(EntityId::new));
    crowd
}

/// The round that [`Echo`] makes wide.
pub const WIDE_ROUND: u32 = 400;

/// Calls itself for ever without delay. Two of them make one round just wide enough to end that.
#[derive(Serialize, Deserialize)]
pub struct Echo;

impl Entity for Echo {
    /// The round, or `None` for one that only adds to the width.
    type Event = Option<u32>;

    fn handle(&mut self, round: Option<u32>, cx: &mut Context<'_, Self>) {
        let Some(round) = round else { return };
        cx.schedule(Some(round + 1), after(0));
        if round + 1 == WIDE_ROUND {
            (0..50_000_000 / WIDE_ROUND).for_each(|_| cx.schedule(None, after(0)));
        }
    }
}
