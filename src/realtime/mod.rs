//! Paces a [`Simulation`](crate::Simulation) or an [`Executor`](crate::Executor) by a clock, for
//! game servers and load generators.
//!
//! A [`Pacer`] decides when the model runs and which inputs it gets. The engine still does the
//! running, so the state depends on those inputs and their ticks alone, and a [`Recording`] of them
//! can be [replayed](Replay) on any number of threads.
//!
//! ```
//! use cotick::realtime::{Pacer, Rate};
//! use cotick::{Context, Entity, Simulation};
//!
//! struct Player { x: i32 }
//!
//! impl Entity for Player {
//!     type Event = i32;
//!
//!     fn handle(&mut self, dx: i32, _: &mut Context<Self>) {
//!         self.x += dx;
//!     }
//! }
//!
//! let mut world = Simulation::new();
//! let player = world.spawn(Player { x: 0 });
//! let mut game = Pacer::fixed(world, Rate::hz(60.0)?);
//! let network = game.handle();
//! std::thread::spawn(move || network.send((player, 5)));
//! while let Some(tick) = game.tick()? {
//!     println!("tick {} began {:?} late", tick.number, tick.late);
//!     if game.model()[player].x == 5 {
//!         game.shutdown()?;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backlog;
mod checksum;
mod clock;
mod grid;
mod handle;
mod history;
mod model;
mod pacer;
mod rate;
mod recording;
mod replay;
mod report;
mod shared;
mod timetable;

pub use backlog::SendError;
pub use checksum::Checksum;
pub use clock::{Clock, ManualClock};
pub use handle::Handle;
pub use model::{Model, Rollback, WithHandler};
pub use pacer::Pacer;
pub use pacer::rollback::{RollbackError, Savepoint};
pub use rate::{Behind, Rate, RateError};
pub use recording::Recording;
pub use recording::error::{ReadError, RecordError};
pub use replay::{Replay, ReplayError};
pub use report::{Report, Tick};
