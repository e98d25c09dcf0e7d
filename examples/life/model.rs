//! An entity is a tile of 8 by 8 cells, which exists only while there is life on or beside it.
//!
//! A generation is one unit of time, in two phases: tiles share their cells, then step. The world
//! says which entity is where. Handlers only read it, so serial events add and remove tiles.

use std::collections::HashMap;

use cotick::{Context, Entity, EntityId, Error, Simulation, World, after};

const SHARE: u8 = 0;
const STEP: u8 = 1;

/// A byte for each row, and a bit for each cell.
pub type Cells = [u8; 8];
const EMPTY: Cells = [0; 8];

/// A tile's column and row.
type Place = (i64, i64);

pub type Life = Simulation<Tile, Plane>;

#[derive(Debug, Default)]
pub struct Plane {
    tiles: HashMap<Place, EntityId>,
}

impl World for Plane {
    type Time = u64;
    type Record = ();
}

#[derive(Debug)]
pub struct Tile {
    place: Place,
    /// Its own cells in the middle, and around them those that others have shared, by row.
    view: [[Cells; 3]; 3],
}

#[derive(Debug)]
pub enum Event {
    Share,
    /// The cells of the tile at `column` and `row` of the receiver's view.
    Neighbour {
        column: u8,
        row: u8,
        cells: Cells,
    },
    Step,
    /// Serial: spawns a tile here, unless another event just has, and passes an event on to it.
    Open(Place, Box<Event>),
    /// Serial: forgets a tile that has despawned.
    Close(Place),
}

impl Entity<Plane> for Tile {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Plane>) {
        match event {
            Event::Share => {
                self.share(cx);
                cx.schedule(Event::Step, after(0).phase(STEP));
            }
            Event::Neighbour { column, row, cells } => {
                self.view[usize::from(row)][usize::from(column)] = cells;
            }
            Event::Step if self.view == [[EMPTY; 3]; 3] => {
                cx.despawn();
                let close = Event::Close(self.place);
                cx.send(EntityId::SERIAL, close, after(0).phase(STEP));
            }
            Event::Step => {
                *self = Self::new(self.place, self.next_generation());
                cx.schedule(Event::Share, after(1).phase(SHARE));
            }
            Event::Open(..) | Event::Close(_) => unreachable!("{event:?} is serial"),
        }
    }

    fn handle_serial(event: Event, life: &mut Life) -> Result<(), Error> {
        match event {
            Event::Open(place, event) => {
                let id = match life.world().tiles.get(&place) {
                    Some(&id) => id,
                    None => add_tile(life, place, EMPTY)?,
                };
                life.send(id, *event, after(0).phase(SHARE))?;
            }
            Event::Close(place) => _ = life.world_mut().tiles.remove(&place),
            _ => unreachable!("{event:?} is for a tile"),
        }
        Ok(())
    }
}

impl Tile {
    fn new(place: Place, cells: Cells) -> Self {
        let mut view = [[EMPTY; 3]; 3];
        view[1][1] = cells;
        Self { place, view }
    }

    /// Sends its cells to each neighbour that a live one touches.
    fn share(&self, cx: &mut Context<Self, Plane>) {
        let cells = self.view[1][1];
        let any_row = cells.iter().fold(0, |any, row| any | row);
        for (dy, edge) in [(-1, cells[0]), (0, any_row), (1, cells[7])] {
            for (dx, columns) in [(-1, 0x01), (0, 0xFF), (1, 0x80)] {
                if edge & columns == 0 || (dx, dy) == (0, 0) {
                    continue;
                }
                let place = (self.place.0 + dx, self.place.1 + dy);
                let (column, row) = ((1 - dx) as u8, (1 - dy) as u8);
                let event = Event::Neighbour { column, row, cells };
                let (to, event) = match cx.world().tiles.get(&place) {
                    Some(&id) => (id, event),
                    None => (EntityId::SERIAL, Event::Open(place, Box::new(event))),
                };
                cx.send(to, event, after(0).phase(SHARE));
            }
        }
    }

    fn next_generation(&self) -> Cells {
        // Row `y` of the view's 24, with the tile's own cells in bits 8 to 15.
        let row = |y: usize| {
            let [left, middle, right] = self.view[y / 8].map(|cells| cells[y % 8]);
            u32::from_le_bytes([left, middle, right, 0])
        };
        std::array::from_fn(|y| {
            let (above, own, below) = (row(y + 7), row(y + 8), row(y + 9));
            let sides = [above, own, below].into_iter();
            let neighbours = sides.flat_map(|r| [r << 1, r >> 1]).chain([above, below]);
            // A counter for each cell of the row, one bit of it in each word.
            let (mut ones, mut twos, mut too_many) = (0, 0, 0);
            for alive in neighbours {
                too_many |= twos & ones & alive;
                twos ^= ones & alive;
                ones ^= alive;
            }
            ((twos & (ones | own) & !too_many) >> 8) as u8
        })
    }
}

fn add_tile(life: &mut Life, place: Place, cells: Cells) -> Result<EntityId, Error> {
    let id = life.spawn(Tile::new(place, cells));
    life.world_mut().tiles.insert(place, id);
    life.send(id, Event::Share, after(0).phase(SHARE))?;
    Ok(id)
}

/// Generation 0 of a pattern.
pub fn start(pattern: Cells) -> Result<Life, Error> {
    let mut life = Life::default();
    add_tile(&mut life, (0, 0), pattern)?;
    Ok(life)
}

pub fn population(life: &Life) -> u32 {
    let count = |(_, tile): (_, &Tile)| u64::from_le_bytes(tile.view[1][1]).count_ones();
    life.entities().map(count).sum()
}
