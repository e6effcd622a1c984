//! One file or member: what it defines, which is cheap to find out, and what it needs, which takes reading it.

use std::borrow::Cow;

use super::Reading;
use super::content::{Content, NativeSymbols};
use crate::global_uses::AssemblyNames;
use crate::{Global, Intrinsic, IntrinsicKind, Linkage, Module, Name, ParseError, bitcode};

pub(super) struct Unit<'d> {
    pub(super) name: String,
    /// Until they are read as IR, or found to hold none.
    bytes: Option<Cow<'d, [u8]>>,
    pub(super) is_member: bool,
    pub(super) is_taken: bool,
    pub(super) module: Option<Module>,
    /// The public names that it defines, if anyone will choose by them.
    pub(super) defined: Vec<Name>,
    /// If it has no IR: all the names that it shares with other objects, and those that it needs.
    pub(super) native_names: Vec<Name>,
    native_needs: Vec<Name>,
}

impl<'d> Unit<'d> {
    pub(super) fn new(name: String, bytes: Cow<'d, [u8]>, is_member: bool) -> Self {
        let (defined, native_names, native_needs) = Default::default();
        Self { name, bytes: Some(bytes), is_member, is_taken: false, module: None, defined, native_names, native_needs }
    }

    /// Finds out whether there is IR, and what is defined if `lists_definitions` is set.
    pub(super) fn survey(&mut self, lists_definitions: bool, reading: &Reading<'_>) -> Result<(), ParseError> {
        let Some(bytes) = &self.bytes else { return Ok(()) };
        let refusal = |cause: String| ParseError::of_file(&self.name, cause);
        let native = || NativeSymbols::of(bytes).map_err(refusal);
        match Content::of(bytes).map_err(refusal)? {
            Content::Archive => return Err(refusal("an archive inside an archive is not read".into())),
            Content::Native => {
                let symbols = native()?;
                self.native_names = symbols.all().map(symbol).collect();
                self.defined = symbols.defined.into_iter().map(symbol).collect();
                self.native_needs = symbols.needed.into_iter().map(symbol).collect();
                self.bytes = None;
            }
            _ if !lists_definitions => {}
            Content::Bitcode(stream) => {
                // An object's own symbols include those that its assembly defines.
                let in_ir = bitcode::defined_names(stream).map_err(|cause| refusal(cause.to_string()))?;
                self.defined = in_ir.into_iter().chain(native()?.defined).map(symbol).collect();
            }
            Content::Text => {
                self.read(reading)?;
                let globals = self.module.iter().flat_map(|module| module.globals.values());
                let is_offered = |global: &&Global| {
                    global.is_defined_here() && !global.linkage.is_local() && global.linkage != Linkage::Appending
                };
                self.defined = globals.filter(is_offered).map(|global| symbol(global.name.as_bytes())).collect();
            }
        }
        Ok(())
    }

    /// Makes it a part of the program.
    pub(super) fn take(&mut self, reading: &Reading<'_>) -> Result<(), ParseError> {
        self.is_taken = true;
        self.read(reading)
    }

    fn read(&mut self, reading: &Reading<'_>) -> Result<(), ParseError> {
        if let Some(bytes) = self.bytes.take() {
            self.module = Some(reading.parse(&self.name, bytes)?);
        }
        Ok(())
    }

    /// The names for which a linker would search archives. It does not for a weak reference.
    pub(super) fn needed(&self) -> Vec<Name> {
        let Some(module) = &self.module else { return self.native_needs.clone() };
        let mut names: Vec<_> = AssemblyNames::of(module).words().map(symbol).collect();
        names.sort_unstable();
        for global in module.globals.values() {
            match global.intrinsic() {
                Some(intrinsic) if intrinsic.kind() == IntrinsicKind::Math => {
                    names.extend(library_functions(intrinsic))
                }
                None if !global.is_defined_here() && global.linkage != Linkage::ExternWeak => {
                    names.push(symbol(global.name.as_bytes()));
                }
                _ => {}
            }
        }
        names
    }
}

/// What a code generator may call for a mathematical intrinsic.
pub(super) fn library_functions(intrinsic: Intrinsic) -> [Name; 3] {
    let stem = intrinsic.name().replace("minnum", "fmin").replace("maxnum", "fmax");
    ["", "f", "l"].map(|suffix| symbol(format!("{stem}{suffix}").as_bytes()))
}

/// Whether a code generator may call `name` for an ordinary instruction.
pub(super) fn is_helper(name: &[u8]) -> bool {
    const NAMES: [&[u8]; 8] = [b"memcpy", b"memmove", b"memset", b"memcmp", b"bcmp", b"fmod", b"fmodf", b"fmodl"];
    const FAMILIES: [&[u8]; 6] = [b"__aeabi_", b"__gnu_", b"__clz", b"__atomic_", b"__powi", b"__stack_chk_"];
    NAMES.contains(&name) || FAMILIES.iter().any(|family| name.starts_with(family))
}

/// The name that a global is linked by. A leading byte 1 only says that it is written as it is.
fn symbol(name: &[u8]) -> Name {
    Name(name.strip_prefix(b"\x01").unwrap_or(name).into())
}

/// Native code.
impl Module {
    /// Whether an object without IR, which a [`Loader`](crate::Loader) read with the module, uses or defines this name.
    pub fn is_named_by_native_code(&self, global: &Global) -> bool {
        !self.native_names.is_empty()
            && !global.linkage.is_local()
            && self.native_names.contains(&symbol(global.name.as_bytes()))
    }
}
