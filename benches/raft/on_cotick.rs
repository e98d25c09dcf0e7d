//! The example as it is.

#[path = "../../examples/raft/protocol.rs"]
mod protocol;
#[path = "../../examples/raft/scenario.rs"]
pub mod scenario;

use cotick::harness::{Node, NodeContext, Scenario};

use crate::{bug, message};
