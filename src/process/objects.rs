//! The table of one entity's resources, containers, stores and shared values.

use std::any::Any;
use std::borrow::Cow;

use slab::Slab;

/// What a handle refers to. Each `now` is the time as statistics count it.
pub(super) trait Object: Any + Send {
    /// What listings call it.
    fn kind(&self) -> &'static str;

    /// Whether a process holds it or waits for it.
    fn is_in_use(&self) -> bool {
        false
    }

    /// Serves its queue, in a turn that it asked the scheduler for.
    fn dispatch(&mut self, _now: f64) {}

    fn reset_statistics(&mut self, _now: f64) {}
}

/// Names an object, and no later one at its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ObjectId {
    pub(super) index: u32,
    serial: u32,
}

pub(super) struct Entry {
    /// `None` while it is lent to a call, which may run the user's code and so use other objects.
    pub(super) object: Option<Box<dyn Object>>,
    serial: u32,
    kind: &'static str,
    pub(super) name: Option<Cow<'static, str>>,
}

#[derive(Default)]
pub(super) struct Objects {
    entries: Slab<Entry>,
    inserted: u32,
}

impl Objects {
    pub(super) fn insert(&mut self, object: Box<dyn Object>) -> ObjectId {
        let serial = self.inserted;
        self.inserted = serial.wrapping_add(1);
        let index = self.entries.insert(Entry {
            kind: object.kind(),
            object: Some(object),
            serial,
            name: None,
        });
        let index = u32::try_from(index).expect("an entity has at most 2^32 objects");
        ObjectId { index, serial }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: ObjectId) -> Option<&mut Entry> {
        (self.entries.get_mut(id.index as usize)).filter(|entry| entry.serial == id.serial)
    }

    pub(super) fn remove(&mut self, id: ObjectId) -> Option<Box<dyn Object>> {
        self.get_mut(id)?;
        self.entries.remove(id.index as usize).object
    }

    #[inline]
    pub(super) fn id_at(&self, index: u32) -> Option<ObjectId> {
        let serial = self.entries.get(index as usize)?.serial;
        Some(ObjectId { index, serial })
    }

    pub(super) fn ids(&self) -> Vec<ObjectId> {
        let indices = self.entries.iter().map(|(index, _)| index as u32);
        indices.filter_map(|index| self.id_at(index)).collect()
    }

    /// Its kind, and its name or else its number.
    pub(super) fn label(&self, index: u32) -> String {
        match self.entries.get(index as usize) {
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
