//! What the public handles have in common.

use std::any::Any;
use std::borrow::Cow;
use std::marker::PhantomData;

use super::error::ProcessErrorKind;
use super::objects::{Object, ObjectId};
use super::runtime::{self, Runtime, RuntimeId, raise};

/// Refers to an object of type `O`.
pub(super) struct Handle<O> {
    pub(super) runtime: RuntimeId,
    pub(super) id: ObjectId,
    object: PhantomData<fn() -> O>,
}

impl<O> Clone for Handle<O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Handle<O> {}

/// An object that is out of its table, and goes back when this is dropped.
pub(super) struct Loan {
    id: ObjectId,
    object: Option<Box<dyn Object>>,
    now: f64,
}

impl Loan {
    /// `None` if the object was freed, or is lent already.
    #[inline(always)]
    pub(super) fn new(runtime: &mut Runtime, id: ObjectId) -> Option<Self> {
        let object = Some(runtime.objects.get_mut(id)?.object.take()?);
        let now = runtime.scheduler.now_f64;
        Some(Self { id, object, now })
    }

    /// The object, and the time as statistics count it.
    #[inline(always)]
    pub(super) fn get(&mut self) -> (&mut dyn Object, f64) {
        let object = self.object.as_deref_mut();
        (object.expect("a loan holds its object"), self.now)
    }
}

impl Drop for Loan {
    #[inline(always)]
    fn drop(&mut self) {
        runtime::with_current(|runtime| {
            if let Some(entry) = runtime.objects.get_mut(self.id) {
                std::mem::swap(&mut entry.object, &mut self.object);
            }
        });
    }
}

impl<O: Object> Handle<O> {
    /// Adds the object that `make` makes from the present time.
    pub(super) fn new(runtime: &mut Runtime, make: impl FnOnce(f64) -> O) -> Self {
        let object = Box::new(make(runtime.scheduler.now_f64));
        Self {
            runtime: runtime.id,
            id: runtime.objects.insert(object),
            object: PhantomData,
        }
    }

    /// Lends the object, with the time as statistics count it, if it can be reached.
    #[inline(always)]
    pub(super) fn try_with<R>(self, access: impl FnOnce(&mut O, f64) -> R) -> Option<R> {
        let mut loan = (self.runtime).try_with(|runtime| Loan::new(runtime, self.id))??;
        let (object, now) = loan.get();
        Some(access((object as &mut dyn Any).downcast_mut()?, now))
    }

    /// As `try_with`, but fails the running process if it cannot.
    #[inline(always)]
    pub(super) fn with<R>(self, access: impl FnOnce(&mut O, f64) -> R) -> R {
        self.try_with(access).unwrap_or_else(|| self.refuse())
    }

    #[cold]
    fn refuse(self) -> ! {
        let exists = (self.runtime).with(|runtime| runtime.objects.get_mut(self.id).is_some());
        raise(if exists {
            ProcessErrorKind::InUse
        } else {
            ProcessErrorKind::Freed
        })
    }

    pub(super) fn set_name(self, name: Cow<'static, str>) {
        let rename = |runtime: &mut Runtime| {
            runtime.objects.get_mut(self.id)?.name = Some(name);
            Some(())
        };
        self.runtime.with(rename).unwrap_or_else(|| self.refuse());
    }

    pub(super) fn free(self) {
        if self.with(|object, _| object.is_in_use()) {
            raise(ProcessErrorKind::InUse);
        }
        drop(self.runtime.with(|runtime| runtime.objects.remove(self.id)));
    }
}

/// Gives a wrapper of a [`Handle`] what all have. Deriving would put bounds on its parameter.
macro_rules! impl_handle {
    ($name:ident $(<$item:ident>)?) => {
        impl$(<$item: Send + 'static>)? $name$(<$item>)? {
            /// Gives it a name, which [listings of who waits](crate::process::Env::waiting) show.
            #[must_use]
            pub fn named(self, name: impl Into<std::borrow::Cow<'static, str>>) -> Self {
                self.0.set_name(name.into());
                self
            }

            /// Frees its memory, which otherwise lasts as long as its entity. It is for a model that
            /// keeps making new ones. No process may hold it, wait for it or use it afterwards.
            pub fn free(self) {
                self.0.free();
            }
        }

        impl$(<$item>)? Clone for $name$(<$item>)? {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl$(<$item>)? Copy for $name$(<$item>)? {}

        impl$(<$item>)? PartialEq for $name$(<$item>)? {
            fn eq(&self, other: &Self) -> bool {
                (self.0.runtime, self.0.id) == (other.0.runtime, other.0.id)
            }
        }

        impl$(<$item>)? Eq for $name$(<$item>)? {}

        impl$(<$item>)? std::hash::Hash for $name$(<$item>)? {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.id.hash(state);
            }
        }

        impl$(<$item>)? std::fmt::Debug for $name$(<$item>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0.id.index).finish()
            }
        }
    };
}

pub(super) use impl_handle;
