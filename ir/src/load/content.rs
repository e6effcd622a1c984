//! Tells what a file or an archive's member is, by its content alone.

use object::{Architecture, BinaryFormat, FileKind, Object, ObjectSection, ObjectSymbol};

use crate::bitcode;

/// The sections in which rustc and `-fembed-bitcode`, clang's fat objects, and Apple's tools put bitcode.
const BITCODE_SECTIONS: [&str; 3] = [".llvmbc", ".llvm.lto", "__bitcode"];

pub(crate) enum Content<'d> {
    /// Anything that is not recognised, since text has no mark of its own.
    Text,
    /// The whole file, or the section of an object that holds it.
    Bitcode(&'d [u8]),
    /// An object without IR.
    Native,
    Archive,
}

impl<'d> Content<'d> {
    /// Fails with a cause if an object is damaged.
    pub(crate) fn of(bytes: &'d [u8]) -> Result<Self, String> {
        if bitcode::is_bitcode(bytes) {
            return Ok(Self::Bitcode(bytes));
        } else if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") {
            return Ok(Self::Archive);
        }
        let Some(object) = object_in(bytes)? else { return Ok(Self::Text) };
        for section in BITCODE_SECTIONS.into_iter().filter_map(|name| object.section_by_name(name)) {
            // `-fembed-bitcode=marker` leaves a section with no more than a zero in it.
            match section.data().map_err(damaged)? {
                [] | [0] => {}
                bytes => return Ok(Self::Bitcode(bytes)),
            }
        }
        Ok(Self::Native)
    }
}

/// The names that an object shares with others, as IR would spell them.
#[derive(Default)]
pub(super) struct NativeSymbols<'d> {
    pub(super) defined: Vec<&'d [u8]>,
    /// Those that it needs a linker to find.
    pub(super) needed: Vec<&'d [u8]>,
    /// Those that it uses if they happen to be there.
    pub(super) weakly_used: Vec<&'d [u8]>,
}

impl<'d> NativeSymbols<'d> {
    /// There are none unless `bytes` are an object.
    pub(super) fn of(bytes: &'d [u8]) -> Result<Self, String> {
        let mut symbols = Self::default();
        let Some(object) = object_in(bytes)? else { return Ok(symbols) };
        let has_prefix = matches!(
            (object.format(), object.architecture()),
            (BinaryFormat::MachO, _) | (BinaryFormat::Coff, Architecture::I386)
        );
        for symbol in object.symbols().chain(object.dynamic_symbols()).filter(|symbol| symbol.is_global()) {
            let name = symbol.name_bytes().map_err(damaged)?;
            let list = match (symbol.is_undefined(), symbol.is_weak()) {
                (false, _) => &mut symbols.defined,
                (true, false) => &mut symbols.needed,
                (true, true) => &mut symbols.weakly_used,
            };
            list.push(name.strip_prefix(b"_").filter(|_| has_prefix).unwrap_or(name));
        }
        Ok(symbols)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'d [u8]> {
        self.defined.iter().chain(&self.needed).chain(&self.weakly_used).copied()
    }
}

fn object_in(bytes: &[u8]) -> Result<Option<object::File<'_>>, String> {
    let is_object = bytes.starts_with(b"\x7fELF") || FileKind::parse(bytes).is_ok();
    is_object.then(|| object::File::parse(bytes).map_err(damaged)).transpose()
}

fn damaged(error: object::Error) -> String {
    format!("the object is damaged, or of a kind that is not read: {error}")
}
