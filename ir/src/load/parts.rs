//! Takes a file apart for a program that chooses the members of archives itself.

use std::borrow::Cow;
use std::path::Path;

use super::content::Content;
use super::{archive, unit};
use crate::global_uses::AssemblyNames;
use crate::{Global, IntrinsicKind, Module, ParseError};

/// A member of an archive, or the whole of any other file.
///
/// ```
/// use attributor_ir::FilePart;
///
/// let parts = FilePart::all("a.ll".as_ref(), b"declare void @f()")?;
/// assert!(parts.len() == 1 && parts[0].member.is_none() && !parts[0].has_bitcode);
/// assert!(FilePart::all("empty.a".as_ref(), b"!<arch>\n")?.is_empty());
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FilePart<'d> {
    /// The name that the archive gives it.
    pub member: Option<String>,
    /// Its contents.
    pub bytes: Cow<'d, [u8]>,
    /// Whether it is bitcode, or an object that embeds some.
    pub has_bitcode: bool,
}

impl<'d> FilePart<'d> {
    /// The parts of the file that was read from `path`. A thin archive's members are read here.
    pub fn all(path: &Path, bytes: &'d [u8]) -> Result<Vec<Self>, ParseError> {
        let file = path.display().to_string();
        let part = |name: &str, bytes: Cow<'d, [u8]>| {
            let content = Content::of(&bytes).map_err(|cause| ParseError::of_file(name, cause))?;
            let has_bitcode = matches!(content, Content::Bitcode(_));
            let member = name.strip_prefix(&file).and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'));
            Ok(Self { member: member.map(String::from), bytes, has_bitcode })
        };
        match Content::of(bytes) {
            Ok(Content::Archive) => {
                archive::members(path, bytes)?.into_iter().map(|member| part(&member.name, member.bytes)).collect()
            }
            _ => Ok(vec![part(&file, bytes.into())?]),
        }
    }
}

/// Uses that the IR does not show.
impl Module {
    /// Whether the module's object may use `global`, which is any module's, where no operand names it: in assembly, or
    /// as a helper that generated code calls.
    ///
    /// ```
    /// use attributor_ir::Module;
    ///
    /// let library = Module::parse("declare void @memcpy() declare void @f() declare void @g()")?;
    /// let user = Module::parse(r#"module asm "b f""#)?;
    /// assert!(library.globals().map(|id| user.may_use_unseen(&library[id])).eq([true, true, false]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn may_use_unseen(&self, global: &Global) -> bool {
        let name = global.name.as_bytes();
        let intrinsics = self.globals.values().iter().filter_map(Global::intrinsic);
        let math = intrinsics.filter(|intrinsic| intrinsic.kind() == IntrinsicKind::Math);
        unit::is_helper(name)
            || AssemblyNames::of(self).may_name(global)
            || math.flat_map(unit::library_functions).any(|function| function.as_bytes() == name)
    }
}
