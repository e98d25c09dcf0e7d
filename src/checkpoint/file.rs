//! Checkpoints at a path.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::{CheckpointError, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Puts what `write` writes at `path`, all at once. Until then any earlier file stays as it was.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let path = follow_links(path);
    let permissions = match fs::metadata(&path) {
        Ok(old) if old.is_file() => Some(old.permissions()),
        // The rename would put a file in the place of a device or a pipe.
        Ok(_) => return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file").into()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(naming(&path, error).into()),
    };
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    let directory = parent.unwrap_or(Path::new("."));

    let mut builder = tempfile::Builder::new();
    // A new checkpoint gets what the umask allows, as any file does.
    #[cfg(unix)]
    if permissions.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let draft = (builder.prefix(".cotick-").suffix(".tmp"))
        .tempfile_in(directory)
        .map_err(|error| naming(&path, error.kind().into()))?;
    write(&mut draft.as_file())?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failed| failed.error)?;
    // Makes the rename durable. Some file systems refuse, and either file is then a good one.
    let _ = File::open(directory).and_then(|directory| directory.sync_all());
    Ok(())
}

/// Puts the user's path in an error, which otherwise names none, or a draft's.
fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The file that a write to `path` would reach, which need not exist.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path.pop();
        path.push(target);
    }
    path
}

/// Reads the checkpoint at `path`, which must be all that the file holds.
pub(crate) fn read_whole<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> Result<T>,
) -> Result<T> {
    let mut file = BufReader::new(File::open(path).map_err(|error| naming(path, error))?);
    let loaded = read(&mut file)?;
    match file.bytes().next().transpose()? {
        None => Ok(loaded),
        Some(_) => Err(CheckpointError::Altered),
    }
}
