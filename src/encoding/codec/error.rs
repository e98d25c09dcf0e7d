//! What went wrong with a value, and where in it.

use std::fmt::{self, Display};

/// A failure to write or read a value. It is boxed, so that results stay small.
#[derive(Debug)]
pub(crate) struct CodecError(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    /// The steps from the fault out to the whole value. Each level adds one as the error passes it.
    path: Vec<String>,
}

/// The most steps of a path that are shown.
const SHOWN: usize = 16;

impl CodecError {
    #[cold]
    pub(super) fn new(message: impl Display) -> Self {
        let (message, path) = (message.to_string(), Vec::new());
        Self(Box::new(Details { message, path }))
    }

    #[cold]
    pub(super) fn too_deep() -> Self {
        let most = super::MAX_DEPTH;
        Self::new(format_args!("it is nested more than {most} levels deep"))
    }

    /// The fault is inside the field or variant `name`.
    #[cold]
    pub(super) fn in_field(mut self, name: impl Display) -> Self {
        self.0.path.push(format!(".{name}"));
        self
    }

    /// The fault is inside the element at `index`.
    #[cold]
    pub(super) fn in_element(mut self, index: impl Display) -> Self {
        self.0.path.push(format!("[{index}]"));
        self
    }
}

impl Display for CodecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, path } = &*self.0;
        if !path.is_empty() {
            let steps: String = path.iter().rev().take(SHOWN).map(String::as_str).collect();
            let more = if path.len() > SHOWN { "..." } else { "" };
            write!(f, "at `{}{more}`: ", steps.trim_start_matches('.'))?;
        }
        f.write_str(message)
    }
}

impl std::error::Error for CodecError {}

impl serde::ser::Error for CodecError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for CodecError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl From<minicbor::decode::Error> for CodecError {
    #[cold]
    fn from(error: minicbor::decode::Error) -> Self {
        Self::new(error)
    }
}
