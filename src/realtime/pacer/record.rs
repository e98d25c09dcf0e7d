//! A pacer's recordings, in memory and in a file.

use std::io;
use std::path::Path;

use super::Pacer;
use crate::realtime::model::Model;
use crate::realtime::recording::error::RecordError;
use crate::realtime::recording::file::RecordingFile;
#[cfg(feature = "serde")]
use crate::realtime::recording::inputs::BySerde;
use crate::realtime::recording::inputs::{ByClosure, Encode};
use crate::realtime::recording::{Change, Recording};

pub(super) struct InMemory<M: Model> {
    recording: Recording<M::Input, M::Time>,
    /// Captured by `record`, so that inputs need to be `Clone` only there.
    copy: fn(&M::Input) -> M::Input,
}

/// Recording. Each kind begins at the model's present state, and covers every tick that has begun.
impl<M: Model> Pacer<M> {
    /// Keeps a [`Recording`] in memory.
    ///
    /// `name` tells your model's recordings from others; change it when its rules change. `setup` is
    /// whatever you need to build the present state again, such as a seed.
    #[must_use]
    pub fn record(mut self, name: impl Into<String>, setup: impl Into<Vec<u8>>) -> Self
    where
        M::Input: Clone,
    {
        self.in_memory = Some(InMemory {
            recording: Recording::new(name.into(), setup.into(), self.model.now()),
            copy: Clone::clone,
        });
        self.history.forget_savepoints();
        self
    }

    /// The recording, if [one is kept](Self::record) in memory.
    pub fn recording(&self) -> Option<&Recording<M::Input, M::Time>> {
        self.in_memory.as_ref().map(|kept| &kept.recording)
    }

    /// Records to a file as the pacer runs, in place of any file at `path`. `name` and `setup` are
    /// as for [`record`](Self::record), and [`Recording::load_from`] reads the file.
    ///
    /// A thread does the writing, so no tick waits for the disk. If the process is killed, the file
    /// replays up to the last tick written. If writing fails or stalls, the pacer goes on and
    /// [`recording_error`](Self::recording_error) says so.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An earlier file of this pacer's is
    /// [finished](Self::finish_recording) first, and its error comes back here too.
    #[cfg(feature = "serde")]
    pub fn record_to(
        &mut self,
        path: impl AsRef<Path>,
        name: impl Into<String>,
        setup: impl Into<Vec<u8>>,
    ) -> Result<(), RecordError>
    where
        M::Input: serde::Serialize,
    {
        self.start_file(path.as_ref(), name.into(), setup.into(), BySerde::default())
    }

    /// As `record_to`, without the `serde` feature. `encode` appends one input to an empty buffer,
    /// and [`Recording::read`] reads the file.
    ///
    /// # Errors
    ///
    /// As `record_to`.
    pub fn record_to_with(
        &mut self,
        path: impl AsRef<Path>,
        name: impl Into<String>,
        setup: impl Into<Vec<u8>>,
        encode: impl FnMut(&M::Input, &mut Vec<u8>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Result<(), RecordError> {
        self.start_file(path.as_ref(), name.into(), setup.into(), ByClosure(encode))
    }

    fn start_file(
        &mut self,
        path: &Path,
        name: String,
        setup: Vec<u8>,
        encoder: impl Encode<M::Input, M::Time> + Send + Sync + 'static,
    ) -> Result<(), RecordError> {
        self.finish_recording()?;
        let recording = Recording::new(name, setup, self.model.now());
        self.file = Some(RecordingFile::create(path, &recording, encoder)?);
        self.history.forget_savepoints();
        Ok(())
    }

    /// Why the recording to a file has ended early, if it has.
    pub fn recording_error(&self) -> Option<&RecordError> {
        self.file.as_ref()?.error()
    }

    /// Ends the recording to a file, if there is one, and waits until it is on disk or the disk has
    /// stalled. Dropping the pacer does the same, but cannot report an error.
    ///
    /// # Errors
    ///
    /// If any of the recording did not reach the file.
    pub fn finish_recording(&mut self) -> Result<(), RecordError> {
        self.file.take().map_or(Ok(()), RecordingFile::finish)
    }

    /// Adds `inputs`, which have one time, and then `changes` to the recordings.
    pub(super) fn log(&mut self, inputs: &[(M::Time, M::Input)], changes: &[Change<M::Time>]) {
        if let Some(InMemory { recording, copy }) = &mut self.in_memory {
            let copies = inputs.iter().map(|(time, input)| (*time, copy(input)));
            recording.inputs.extend(copies);
            changes.iter().for_each(|&change| recording.apply(change));
        }
        if let Some(file) = &mut self.file {
            file.append(inputs, changes);
        }
    }
}
