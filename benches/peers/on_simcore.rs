//! PHOLD on simcore, with callbacks, which are its faster mode. It has one thread.

use std::cell::RefCell;
use std::rc::Rc;

use cotick_benches::Sample;
use serde::Serialize;
use simcore::{Event, EventHandler, Id, Simulation, SimulationContext, cast};

use crate::model::{Node, Phold};

#[derive(Clone, Serialize)]
struct Message {
    payload: u64,
}

struct Component {
    node: Node,
    phold: Rc<Phold>,
    context: SimulationContext,
}

impl EventHandler for Component {
    fn on(&mut self, event: Event) {
        // Times stay far below 2^53, so floats hold them exactly.
        let (id, time) = (event.dst.into(), event.time as u64);
        cast!(match event.data {
            Message { payload } => {
                let sent = self.node.react(&self.phold, id, time, payload);
                let payload = sent.payload;
                self.context
                    .emit(Message { payload }, sent.to as Id, sent.delay as f64);
            }
        })
    }
}

pub fn run(phold: Phold, until: u64) -> Sample {
    let mut simulation = Simulation::new(phold.seed);
    let shared = Rc::new(phold);
    for (id, mut node) in phold.nodes().enumerate() {
        let name = id.to_string();
        let context = simulation.create_context(&name);
        for _ in 0..phold.events {
            context.emit_self(Message { payload: 0 }, node.delay(&phold) as f64);
        }
        let component = Component {
            node,
            phold: Rc::clone(&shared),
            context,
        };
        simulation.add_handler(&name, Rc::new(RefCell::new(component)));
    }
    // It counts events as they are made, and each that runs makes one.
    let first = simulation.event_count();
    Sample::of(|| {
        simulation.step_until_time((until - 1) as f64);
        simulation.event_count() - first
    })
}
