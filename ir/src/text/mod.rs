//! The lexical level of LLVM's text form, shared by the reader, the writer and everything that is read on demand.

mod cursor;
pub(crate) mod keywords;
mod skip;
mod symbol;

pub(crate) use cursor::{Cursor, Span};
pub(crate) use symbol::{Numbered, Symbol, escape, quote};

/// What is wrong, and where in one file's text. Boxed, so that results stay small on the paths that succeed.
#[derive(Debug)]
pub(crate) struct Fault(pub(crate) Box<(usize, String)>);

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(at: usize, cause: std::fmt::Arguments<'_>) -> Self {
        Self(Box::new((at, cause.to_string())))
    }
}

/// Returns a [`Fault`] at a position, with a formatted cause.
macro_rules! fail {
    ($at:expr, $($cause:tt)*) => {
        return Err($crate::text::Fault::new($at, format_args!($($cause)*)))
    };
}

/// Fails unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $at:expr, $($cause:tt)*) => {
        if !$condition {
            $crate::text::fail!($at, $($cause)*);
        }
    };
}

pub(crate) use {ensure, fail};

/// The start of `text`, short enough for a message.
pub(crate) fn abbreviate(text: &[u8]) -> String {
    const SHOWN: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]).replace(char::is_control, " ");
    if text.len() > SHOWN { shown + "..." } else { shown }
}
