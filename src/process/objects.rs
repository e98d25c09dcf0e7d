//! The table of one entity's resources, containers, stores and shared values.

use std::any::Any;
use std::borrow::Cow;

use super::scheduler::Scheduler;
use super::slots::Slots;

/// What a handle refers to.
pub(super) trait Object: Any + Send {
    /// What listings call it.
    fn kind(&self) -> &'static str;

    /// Whether a process holds it or waits for it.
    fn is_in_use(&self, _: &Scheduler) -> bool {
        false
    }

    /// Serves its queue, in a turn that it asked the scheduler for.
    fn dispatch(&mut self, _: &mut Scheduler) {}

    fn reset_statistics(&mut self, _now: f64) {}
}

/// Names an object, and no later one at its index. Its serial number and index are in one word, so that a
/// handle is a pair, which is copied in registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ObjectId(u64);

impl ObjectId {
    fn new(index: u32, serial: u32) -> Self {
        Self(u64::from(serial) << 32 | u64::from(index))
    }

    #[inline(always)]
    pub(super) fn index(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn serial(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

pub(super) struct Entry {
    /// `None` while it is lent to the user's closure, which may use other objects.
    pub(super) object: Option<Box<dyn Object>>,
    serial: u32,
    kind: &'static str,
    pub(super) name: Option<Cow<'static, str>>,
}

#[derive(Default)]
pub(super) struct Objects {
    entries: Slots<Entry>,
    inserted: u32,
}

impl Objects {
    pub(super) fn insert(&mut self, object: Box<dyn Object>) -> ObjectId {
        let serial = self.inserted;
        self.inserted = serial.wrapping_add(1);
        let index = self.entries.insert(|| Entry {
            kind: object.kind(),
            object: Some(object),
            serial,
            name: None,
        });
        ObjectId::new(index, serial)
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, id: ObjectId) -> Option<&mut Entry> {
        (self.entries.get_mut(id.index())).filter(|entry| entry.serial == id.serial())
    }

    /// Ends a loan. A lent object cannot be removed, so its place is there, and empty.
    #[inline(always)]
    pub(super) fn put_back(&mut self, id: ObjectId, object: Option<Box<dyn Object>>) {
        std::mem::forget(std::mem::replace(
            &mut self.entries[id.index()].object,
            object,
        ));
    }

    pub(super) fn remove(&mut self, id: ObjectId) -> Option<Box<dyn Object>> {
        self.get_mut(id)?;
        self.entries.remove(id.index()).object
    }

    /// `None` if it was freed, or is lent.
    #[inline(always)]
    pub(super) fn at(&mut self, index: u32) -> Option<&mut dyn Object> {
        self.entries.get_mut(index)?.object.as_deref_mut()
    }

    pub(super) fn ids(&self) -> Vec<ObjectId> {
        let id = |index| ObjectId::new(index, self.entries[index].serial);
        self.entries.indices().map(id).collect()
    }

    /// Its kind, and its name or else its number.
    pub(super) fn label(&self, index: u32) -> String {
        match self.entries.get(index) {
            Some(Entry {
                kind,
                name: Some(name),
                ..
            }) => format!("{kind} {name:?}"),
            Some(Entry { kind, serial, .. }) => format!("{kind} #{serial}"),
            None => "something that was freed".into(),
        }
    }
}
