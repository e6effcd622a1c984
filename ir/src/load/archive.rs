//! Takes archives apart: those of GNU, BSD and Windows tools, thin ones, and Rust's rlibs.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use object::read::archive::ArchiveFile;

use crate::{ParseError, limits};

pub(super) struct Member<'d> {
    /// As in `libm.a(sin.o)`.
    pub(super) name: String,
    pub(super) bytes: Cow<'d, [u8]>,
}

/// The members of the archive that was read from `path`. A thin archive's are files beside it, which are read here.
pub(super) fn members<'d>(path: &Path, bytes: &'d [u8]) -> Result<Vec<Member<'d>>, ParseError> {
    let damaged = |error| ParseError::of_file(path.display(), format_args!("the archive is damaged: {error}"));
    let (mut members, mut room) = (Vec::new(), limits::TEXT_BYTES);
    for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let own_name = String::from_utf8_lossy(member.name());
        let name = format!("{}({})", path.display(), own_name.replace(char::is_control, " "));
        // An rlib's description of its crate holds no code.
        if own_name.starts_with("lib.rmeta") {
            continue;
        }
        let bytes = if member.is_thin() {
            let bytes = read_file(&path.parent().unwrap_or(path).join(&*own_name), room);
            Cow::from(
                bytes.map_err(|error| ParseError::of_file(&name, format_args!("cannot read this member: {error}")))?,
            )
        } else {
            member.data(bytes).map_err(damaged)?.into()
        };
        room = room.saturating_sub(bytes.len());
        members.push(Member { name, bytes });
    }
    Ok(members)
}

/// A regular file of less than `room` bytes.
fn read_file(path: &Path, room: usize) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() >= room as u64 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the members hold 2 GiB or more together"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes).map(|_| bytes)
}
