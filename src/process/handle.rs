//! What the public handles have in common.

use std::any::Any;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use super::error::ProcessErrorKind;
use super::objects::{Object, ObjectId};
use super::runtime::{self, Runtime, RuntimeId, raise};
use super::scheduler::Scheduler;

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
struct Loan {
    id: ObjectId,
    object: ManuallyDrop<Option<Box<dyn Object>>>,
}

impl Loan {
    #[inline(always)]
    fn put_back(&mut self) {
        let (id, object) = (self.id, self.object.take());
        runtime::with_current(|runtime| runtime.objects.put_back(id, object));
    }

    /// As dropping it, but inlined.
    #[inline(always)]
    fn end(self) {
        ManuallyDrop::new(self).put_back();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.put_back();
    }
}

impl<O: Object> Handle<O> {
    /// Adds the object that `make` makes from the time as statistics count it.
    pub(super) fn new(runtime: &mut Runtime, make: impl FnOnce(f64) -> O) -> Self {
        let object = Box::new(make(runtime.scheduler.now.float));
        Self {
            runtime: runtime.id,
            id: runtime.objects.insert(object),
            object: PhantomData,
        }
    }

    /// Gives access to the object, if it can be reached. Meanwhile the runtime is borrowed.
    #[inline(always)]
    pub(super) fn try_with<R>(self, access: impl FnOnce(&mut O, &mut Scheduler) -> R) -> Option<R> {
        self.runtime.try_with(
            #[inline(always)]
            |runtime| {
                let object: &mut dyn Any =
                    runtime.objects.get_mut(self.id)?.object.as_deref_mut()?;
                Some(access(object.downcast_mut()?, &mut runtime.scheduler))
            },
        )?
    }

    /// As `try_with`, but fails the running process if it cannot.
    #[inline(always)]
    pub(super) fn with<R>(self, access: impl FnOnce(&mut O, &mut Scheduler) -> R) -> R {
        self.try_with(access)
            .unwrap_or_else(|| refuse(self.runtime, self.id))
    }

    /// As `with`, for the user's code, which can then use other handles.
    #[inline(always)]
    pub(super) fn lend<R>(self, access: impl FnOnce(&mut O) -> R) -> R {
        let take = |runtime: &mut Runtime| runtime.objects.get_mut(self.id)?.object.take();
        let object = self
            .runtime
            .with(take)
            .unwrap_or_else(|| refuse(self.runtime, self.id));
        let (id, object) = (self.id, ManuallyDrop::new(Some(object)));
        let mut loan = Loan { id, object };
        let object = loan
            .object
            .as_deref_mut()
            .map(|object| object as &mut dyn Any);
        let object = object.and_then(|object| object.downcast_mut());
        let result = access(object.expect("a handle has its object's type"));
        loan.end();
        result
    }

    pub(super) fn set_name(self, name: Cow<'static, str>) {
        let rename = |runtime: &mut Runtime| {
            runtime.objects.get_mut(self.id)?.name = Some(name);
            Some(())
        };
        self.runtime
            .with(rename)
            .unwrap_or_else(|| refuse(self.runtime, self.id));
    }

    pub(super) fn free(self) {
        if self.with(|object, scheduler| object.is_in_use(scheduler)) {
            raise(ProcessErrorKind::InUse);
        }
        drop(self.runtime.with(|runtime| runtime.objects.remove(self.id)));
    }
}

/// Fails the running process for a handle whose object could not be reached.
#[cold]
#[inline(never)]
fn refuse(runtime: RuntimeId, id: ObjectId) -> ! {
    let exists = runtime.with(|runtime| runtime.objects.get_mut(id).is_some());
    raise(if exists {
        ProcessErrorKind::InUse
    } else {
        ProcessErrorKind::Freed
    })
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
                f.debug_tuple(stringify!($name)).field(&self.0.id.index()).finish()
            }
        }
    };
}

pub(super) use impl_handle;
