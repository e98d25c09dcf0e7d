//! Events whose serde attributes a format without names would misread.

use cotick::mpi::topology::SimpleCommunicator;
use cotick::mpi::traits::Communicator;
use cotick::{Cluster, Context, Entity, EntityId, Simulation, after};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Mail {
    #[serde(skip)]
    #[expect(dead_code)]
    Audit,
    Deposit(u64),
    Withdraw(u64),
    Note {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hint: Option<Option<u8>>,
        value: u8,
    },
    Start(EntityId),
    #[serde(untagged)]
    Json(serde_json::Value),
}

fn mail() -> Vec<Mail> {
    let notes = [None, None, Some(None), Some(Some(1))].map(|hint| Mail::Note { hint, value: 1 });
    let json = Mail::Json(serde_json::json!({"a": [0.1, null]}));
    let others = [Mail::Deposit(100), Mail::Withdraw(5), json];
    notes.into_iter().chain(others).collect()
}

struct Inbox(Vec<Mail>);

impl Entity for Inbox {
    type Event = Mail;

    fn handle(&mut self, event: Mail, cx: &mut Context<Self>) {
        match event {
            Mail::Start(to) => (mail().into_iter()).for_each(|mail| cx.send(to, mail, after(1))),
            event => self.0.push(event),
        }
    }
}

pub fn events_arrive_as_they_were_sent(world: &SimpleCommunicator) {
    let ranks = world.size() as u64;
    let mut cluster = Cluster::new(Simulation::new(), world, ranks, |_| Inbox(vec![])).unwrap();
    let own = EntityId::new(world.rank() as u64);
    let start = Mail::Start(EntityId::new((own.index() + 1) % ranks));
    cluster.local_mut().send(own, start, 0).unwrap();
    cluster.run().unwrap();
    assert_eq!(cluster.local()[own].0, mail());
    let gathered = cluster.gather(|inbox| inbox.0.clone()).unwrap();
    let expected = (world.rank() == 0).then(|| vec![mail(); ranks as usize]);
    assert_eq!(gathered, expected);
}
