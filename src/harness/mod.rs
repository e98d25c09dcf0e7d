//! Tests for your own system, each one call in a `#[test]`. They need no feature.
//!
//! | to find | use |
//! |---|---|
//! | what breaks a protocol when the network or a machine fails | [`Node`] and [`Scenario`] |
//! | a handler whose result depends on threads | [`check_threads`] |
//! | a result that depends on the order of simultaneous events | [`check_ties`] |
//! | a handler whose effects speculation could not undo | [`check_effects`] |
//!
//! Here node 0 counts requests, and sends each count to node 1. A seed soon reorders two of them.
//!
//! ```
//! use cotick::harness::{Fault, FaultKind, Node, NodeContext, Scenario, ScenarioError};
//!
//! #[derive(Debug)]
//! struct Replica { count: u32 }
//!
//! impl Node for Replica {
//!     type Message = u32;
//!     type Timer = ();
//!     type Disk = ();
//!
//!     fn receive(&mut self, _from: usize, count: u32, _: &mut NodeContext<Self>) {
//!         self.count = count; // the bug: it should keep the greater
//!     }
//! }
//!
//! let mut highest = 0;
//! let scenario = Scenario::new(2, |_| Replica { count: 0 })
//!     .faults([FaultKind::Loss, FaultKind::Reorder, FaultKind::Pause])
//!     .workload(50, |replica, cx| {
//!         if cx.id() == 0 {
//!             replica.count += 1;
//!             cx.send(1, replica.count);
//!         }
//!     })
//!     .invariant("the copy never goes back", move |network| {
//!         let count = network.node(1).map_or(highest, |copy| copy.count);
//!         std::mem::replace(&mut highest, count) <= count
//!     });
//!
//! let Err(ScenarioError::Failed(failure)) = scenario.explore(0..1000) else { panic!() };
//! assert!(matches!(failure.script.faults[..], [(Fault::Reorder(..), _)]));
//! assert!(scenario.replay(&failure.script.to_string()).is_err());
//! ```

mod checks;
mod explore;
mod network;

pub use checks::report::{Batch, CheckError, Divergence, Variation};
pub use checks::{check_effects, check_threads, check_ties};
pub use explore::scenario::Scenario;
pub use network::fault::{Fault, FaultKind, Links};
pub use network::node::{Node, NodeContext};
pub use network::report::{Cause, Counterexample, Coverage, ScenarioError};
pub use network::run::Network;
pub use network::script::{ParseScriptError, Script};
pub use network::timeline::Timeline;
