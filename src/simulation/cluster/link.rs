//! The one collective: every rank sends a message to every rank.
//!
//! A message is two frames: a heading that is the same for all ranks, and a block of mail. An exchange
//! begins with a round of their lengths. A rank that is still within its stretch, at a deep round, sends
//! [`DEEP`] there instead. All then add up that round's width, and the others try again. So a model that
//! has no deep rounds pays nothing for them.

use mpi::Count;
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::{Communicator, CommunicatorCollectives};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{Channel, Open};
use crate::encoding::codec::{self, Encoder};
use crate::encoding::frames::{FrameReader, FrameWriter, Magic};
use crate::engine::moment::Moment;
use crate::simulation::window::DeepRounds;

const MAGIC: &Magic = b"\x89cotmpi\n";
/// It rises whenever the mail changes, so that ranks with different builds do not misread each other.
const VERSION: u32 = 1;

/// Takes the place of a length.
const DEEP: Count = -2;

pub(super) struct Link {
    channel: Channel,
    rank: usize,
    /// What to send to each rank, this one included.
    pub(super) messages: Vec<Encoder>,
    sent: Packed,
    received: Packed,
    // Kept between exchanges for their memory.
    heading: Encoder,
    frame: Vec<u8>,
}

/// Messages end to end.
#[derive(Default)]
struct Packed {
    bytes: Vec<u8>,
    lengths: Vec<Count>,
    starts: Vec<Count>,
}

impl Packed {
    /// Works out the starts from the lengths, and returns the total.
    fn lay_out(&mut self) -> usize {
        let mut total = 0;
        self.starts.clear();
        for length in &self.lengths {
            self.starts.push(total);
            total += length;
        }
        total as usize
    }
}

impl Link {
    /// Collective.
    pub(super) fn new(communicator: &impl Communicator) -> Result<Self, String> {
        Ok(Self {
            channel: Channel::new(communicator)?,
            rank: communicator.rank() as usize,
            messages: (0..communicator.size())
                .map(|_| Encoder::default())
                .collect(),
            sent: Packed::default(),
            received: Packed::default(),
            heading: Encoder::default(),
            frame: Vec::new(),
        })
    }

    pub(super) fn rank(&self) -> usize {
        self.rank
    }

    pub(super) fn ranks(&self) -> usize {
        self.messages.len()
    }

    /// Checks that the messages can be sent.
    pub(super) fn check(&self) -> Result<(), String> {
        // MPI counts a rank's total in an `i32`. Half of that is left for the headings.
        let most = Count::MAX as usize / self.ranks() / 2;
        match self.messages.iter().map(Encoder::len).max() {
            Some(bytes) if bytes > most => Err(format!(
                "{bytes} bytes are for one rank at once, and the limit is {most}"
            )),
            _ => Ok(()),
        }
    }

    /// Empties the messages.
    pub(super) fn discard(&mut self) {
        self.messages.fill_with(Encoder::default);
    }

    /// Sends and empties the messages, each after `heading`, and receives every rank's. It blocks
    /// until all ranks have called it, and fails for good once one has left.
    pub(super) fn exchange(&mut self, heading: &impl Serialize) -> Result<(), String> {
        let Self { sent, received, .. } = self;
        sent.bytes.clear();
        sent.lengths.clear();
        (self.heading.put(heading)).expect("a heading has only the library's own types");
        let written = self.heading.finish_with(|heading| {
            self.messages.iter_mut().try_for_each(|message| {
                let start = sent.bytes.len();
                let mut frames = FrameWriter::start(&mut sent.bytes, MAGIC, VERSION)?;
                frames.write(heading)?;
                message.finish_with(|mail| frames.write(mail))?;
                sent.lengths.push((sent.bytes.len() - start) as Count);
                std::io::Result::Ok(())
            })
        });
        written.expect("a `Vec` takes any bytes");
        sent.lay_out();

        received.starts.clear();
        received.lengths.resize(sent.lengths.len(), 0);
        let mut open = self.channel.open()?;
        open.round(&sent.lengths, &mut received.lengths)?;
        while received.lengths.contains(&DEEP) {
            add_up(&open, DeepRounds::NONE);
            open.round(&sent.lengths, &mut received.lengths)?;
        }
        let total = received.lay_out();
        received.bytes.resize(total, 0);
        open.communicator.all_to_all_varcount_into(
            &Partition::new(&sent.bytes[..], &sent.lengths[..], &sent.starts[..]),
            &mut PartitionMut::new(
                &mut received.bytes[..],
                &received.lengths[..],
                &received.starts[..],
            ),
        );
        Ok(())
    }

    /// What all ranks know of the deep rounds that this one is `here` in, if it is in any.
    pub(super) fn sum(&self, here: DeepRounds) -> DeepRounds {
        if here.waits_at == Moment::NEVER && here.events == 0 {
            return here;
        }
        let all = self.channel.open().and_then(|mut open| {
            open.round(&vec![DEEP; self.ranks()], &mut vec![0; self.ranks()])?;
            Ok(add_up(&open, here))
        });
        // If a rank has left, then the exchange after the stretch says so.
        all.unwrap_or(here)
    }

    /// How many messages the last exchange brought: one for each rank, or none if it failed.
    pub(super) fn received(&self) -> usize {
        self.received.starts.len()
    }

    /// The heading and the mail that the last exchange brought from `sender`.
    ///
    /// It panics if they cannot be read, which aborts the job: the ranks no longer agree on what comes next.
    pub(super) fn message<H: DeserializeOwned>(&mut self, sender: usize) -> (H, &[u8]) {
        let Self {
            received, frame, ..
        } = self;
        let bytes = &received.bytes[received.starts[sender] as usize..];
        let mut read = || {
            let Ok((mut frames, VERSION)) = FrameReader::start(bytes, MAGIC) else {
                return None;
            };
            frames.read(frame).ok()?;
            let heading = codec::from_bytes(frame).ok()?;
            frames.read(frame).ok().and(Some(heading))
        };
        match read() {
            Some(heading) => (heading, frame),
            None => panic!("rank {sender}'s message is unreadable; is it the same program?"),
        }
    }
}

/// Collective.
fn add_up(open: &Open, DeepRounds { waits_at, events }: DeepRounds) -> DeepRounds {
    let [time, step] = waits_at.into();
    let own = [time, step, events];
    let mut ranks = vec![0; own.len() * open.communicator.size() as usize];
    open.communicator.all_gather_into(&own[..], &mut ranks[..]);
    let mut all = DeepRounds::NONE;
    for &[time, step, events] in ranks.as_chunks().0 {
        all.waits_at = (all.waits_at).min([time, step].into());
        all.events += events;
    }
    all
}
