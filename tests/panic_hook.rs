//! A process has one panic hook, so this is a target of its own.

use std::panic::{catch_unwind, set_hook};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cotick::harness::{Node, NodeContext, Scenario};

#[derive(Debug)]
struct Idle;

impl Node for Idle {
    type Message = ();
    type Timer = ();
    type Disk = ();

    fn receive(&mut self, _: usize, (): (), _: &mut NodeContext<Self>) {}
}

#[test]
fn shrinking_hides_its_panics_from_the_hook_and_leaves_the_hook_in_place() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    let print = std::panic::take_hook();
    set_hook(Box::new(move |panic| {
        SEEN.fetch_add(1, Relaxed);
        print(panic);
    }));
    let scenario = Scenario::new(1, |_| Idle).workload(100, |_, _| panic!("planted"));
    scenario.threads(1).explore(0..1).unwrap_err();
    let while_exploring = SEEN.load(Relaxed);
    catch_unwind(|| panic!("later")).unwrap_err();
    assert_eq!((while_exploring, SEEN.load(Relaxed)), (1, 2));
}
