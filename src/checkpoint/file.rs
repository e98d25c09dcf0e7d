//! Checkpoints at a path.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Result;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Puts what `write` writes at `path`, all at once. Until then any earlier file stays as it was.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let path = follow_links(path);
    let old = match fs::metadata(&path) {
        Ok(old) if old.is_file() => Some(old),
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
    if old.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let draft = (builder.prefix(".cotick-").suffix(".tmp"))
        .tempfile_in(directory)
        .map_err(|error| naming(&path, error.kind().into()))?;
    write(&mut draft.as_file())?;
    if let Some(old) = old {
        inherit(draft.as_file(), &old)?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failed| failed.error)?;
    // Makes the rename durable. Some file systems refuse, and either file is then a good one.
    let _ = File::open(directory).and_then(|directory| directory.sync_all());
    Ok(())
}

/// Gives `file` the permissions of the `old` one, and its owner and group where the process may.
fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Apart, since a member of the group may set that but not the owner.
        let _ = fchown(file, None, Some(old.gid()));
        let _ = fchown(file, Some(old.uid()), None);
    }
    // Last, since a change of owner clears some bits.
    file.set_permissions(old.permissions())
}

/// Puts the user's path in an error, which otherwise names none, or a draft's.
pub(super) fn naming(path: &Path, error: io::Error) -> io::Error {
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
