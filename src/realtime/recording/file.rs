//! A recording that goes to a file as the pacer runs.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::time::Duration;

use super::error::RecordError;
use super::format::{self, FINISHED, UNFINISHED};
use super::inputs::Encode;
use super::writer::{KEPT_BYTES, Limits, Writer};
use super::{Change, Recording};
use crate::time::Time;

const LIMITS: Limits = Limits {
    waiting_bytes: 32 << 20,
    write_time: Duration::from_secs(10),
};

/// Dropping it finishes the file, so that a failure which ends the program is in it.
pub(crate) struct RecordingFile<I, T> {
    encoder: Box<dyn Encode<I, T> + Send + Sync>,
    entries: Vec<u8>,
    writer: Writer,
    /// Why nothing more is written.
    error: Option<RecordError>,
}

impl<I, T: Time> RecordingFile<I, T> {
    /// Writes the header of `recording` at once, so that a bad path or a full disk shows here.
    pub(crate) fn create(
        path: &Path,
        recording: &Recording<I, T>,
        encoder: impl Encode<I, T> + Send + Sync + 'static,
    ) -> Result<Self, RecordError> {
        let writer = File::create(path).and_then(|file| {
            let mut frames = format::start(file, UNFINISHED, recording, encoder.encoding())?;
            frames.flush()?;
            Writer::spawn(frames, mark_finished, LIMITS)
        });
        let with_path = |error: io::Error| {
            let message = format!("{}: {error}", path.display());
            RecordError::Io(io::Error::new(error.kind(), message))
        };
        Ok(Self {
            writer: writer.map_err(with_path)?,
            encoder: Box::new(encoder),
            entries: Vec::new(),
            error: None,
        })
    }

    /// A reader finds all of this or none.
    pub(crate) fn append(&mut self, inputs: &[(T, I)], changes: &[Change<T>]) {
        if self.error.is_none()
            && let Err(error) = self.try_append(inputs, changes)
        {
            self.error = Some(error);
            self.writer.abandon();
        }
    }

    fn try_append(&mut self, inputs: &[(T, I)], changes: &[Change<T>]) -> Result<(), RecordError> {
        self.entries.clear();
        self.entries.shrink_to(KEPT_BYTES);
        format::put_inputs(&mut self.entries, inputs, &mut *self.encoder)
            .map_err(RecordError::Input)?;
        for &change in changes {
            format::put_change(&mut self.entries, change);
        }
        self.writer.push(&self.entries)
    }

    pub(crate) fn error(&self) -> Option<&RecordError> {
        self.error.as_ref()
    }

    pub(crate) fn finish(mut self) -> Result<(), RecordError> {
        let written = self.writer.finish();
        self.error.take().map_or(written, Err)
    }
}

impl<I, T> Drop for RecordingFile<I, T> {
    fn drop(&mut self) {
        let _ = self.writer.finish();
    }
}

/// A pipe or a device can be neither synced nor rewound, and reads well enough with its end mark.
fn mark_finished(mut file: BufWriter<File>) -> io::Result<()> {
    let file = file.get_mut();
    if file.metadata()?.is_file() {
        file.sync_data()?;
        file.rewind()?;
        file.write_all(FINISHED)?;
    }
    Ok(())
}
