//! What a piece of assembly may do to the flow of control and to the stack.
//!
//! Only what is known to be harmless is recognised. Any other statement may do anything: a raw encoding, a macro, a
//! system call, or an instruction that no list here has.

mod arm;
mod definitions;
mod other;
mod statements;
pub(crate) mod symbols;

use rustc_hash::FxHashSet;

pub use self::definitions::AsmDefinition;
pub(crate) use self::definitions::find_clash;
use self::statements::Statement;
use crate::{Constant, InlineAsm, Module};

/// What some assembly may do besides computing. The default does none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmBehaviour {
    /// The symbols that it calls or jumps to.
    pub callees: Vec<String>,
    /// Whether it calls or jumps to an address that it does not name.
    pub calls_indirectly: bool,
    /// Whether it returns from the function.
    pub returns: bool,
    /// Whether it has a breakpoint or an undefined instruction.
    pub traps: bool,
    /// Whether it moves or replaces the stack pointer, or reaches memory through it.
    pub uses_stack: bool,
    /// Whether it has a statement that may do anything.
    pub is_unrecognised: bool,
    /// Set only while reading: a return may then go anywhere.
    writes_return_address: bool,
}

/// Reads the assembly of one module, which may have defined macros.
///
/// ```
/// let module = attributor_ir::Module::parse(r#"module asm ".macro nop; push {r0}; .endm""#)?;
/// let reader = attributor_ir::AsmReader::new(&module, "thumbv7m-none-eabi");
/// assert_eq!(reader.read(b"cpsid i /* bl f */"), Default::default());
/// assert_eq!(reader.read(b"/* 1 */ bl f").callees, ["f"]);
/// assert!(reader.read(b"nop").is_unrecognised);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct AsmReader {
    isa: Isa,
    /// The macros and the aliases of registers, in lower case. Absent if any word may be one.
    redefined: Option<FxHashSet<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Isa {
    Arm,
    AArch64,
    RiscV,
    X86,
    Unknown,
}

impl Isa {
    fn of(triple: &str) -> Self {
        let is = |starts: &[&str]| starts.iter().any(|start| triple.starts_with(start));
        match () {
            _ if is(&["aarch64", "arm64"]) => Self::AArch64,
            _ if is(&["arm", "thumb"]) => Self::Arm,
            _ if is(&["riscv"]) => Self::RiscV,
            _ if is(&["x86_64", "i386", "i486", "i586", "i686"]) => Self::X86,
            _ => Self::Unknown,
        }
    }
}

/// These put nothing but padding and repeats among the instructions, and change the meaning of none.
const HARMLESS_DIRECTIVES: [&str; 12] = [
    ".rept",
    ".endr",
    ".thumb",
    ".syntax",
    ".arch",
    ".arch_extension",
    ".cpu",
    ".fpu",
    ".option",
    ".align",
    ".p2align",
    ".balign",
];

impl AsmReader {
    /// A reader for `module` as it is compiled for `triple`.
    pub fn new(module: &Module, triple: &str) -> Self {
        let inline = module.constants().filter_map(|constant| match &module[constant] {
            Constant::Asm(asm) => Some(&*asm.template),
            _ => None,
        });
        let mut redefined = Some(FxHashSet::default());
        for text in inline.chain([module.asm()]) {
            let text = String::from_utf8_lossy(text).to_ascii_lowercase();
            let words: Vec<_> = statements::words(&text).collect();
            for (index, &word) in words.iter().enumerate() {
                let name = match word {
                    ".macro" => words.get(index + 1),
                    ".req" | ".dn" | ".qn" => words[..index].last(),
                    ".include" | ".altmacro" => None,
                    _ => continue,
                };
                // A macro may put the name of another together from its arguments.
                match (name.filter(|name| !name.contains('\\')), &mut redefined) {
                    (Some(&name), Some(names)) => _ = names.insert(name.to_owned()),
                    _ => redefined = None,
                }
            }
        }
        Self { isa: Isa::of(triple), redefined }
    }

    /// What `asm` may do, whichever registers its operands get.
    pub fn read_inline(&self, asm: &InlineAsm) -> AsmBehaviour {
        let mut behaviour = self.read(&asm.template);
        let names = |registers: [&str; 2]| registers.iter().any(|register| asm.constraints.contains(register));
        behaviour.uses_stack |= names(["{sp}", "{r13}"]);
        behaviour.is_unrecognised |= names(["{pc}", "{r15}"]) || asm.may_unwind;
        behaviour
    }

    /// What the statements in `text` may do.
    pub fn read(&self, text: &[u8]) -> AsmBehaviour {
        self.read_all([text])
    }

    /// What the pieces of assembly in one function may do between them.
    pub fn read_all<'t>(&self, texts: impl IntoIterator<Item = &'t [u8]>) -> AsmBehaviour {
        let mut behaviour = AsmBehaviour::default();
        texts.into_iter().for_each(|text| self.add(text, &mut behaviour));
        behaviour.calls_indirectly |= behaviour.returns && behaviour.writes_return_address;
        behaviour.writes_return_address = false;
        behaviour
    }

    fn add(&self, text: &[u8], behaviour: &mut AsmBehaviour) {
        let Some(code) = statements::without_comments(&String::from_utf8_lossy(text), self.isa) else {
            behaviour.is_unrecognised = true;
            return;
        };
        let snippet = statements::Snippet::new(&code);
        let mut instructions = Vec::new();
        for statement in &snippet.statements {
            if self.may_be_redefined(statement) {
                behaviour.is_unrecognised = true;
            } else if statement.mnemonic.starts_with('.') {
                behaviour.is_unrecognised |= !is_harmless_directive(statement);
            } else {
                instructions.push(statement);
            }
        }
        match self.isa {
            Isa::Arm => arm::read(&instructions, &snippet, behaviour),
            isa => instructions.iter().for_each(|statement| other::read(isa, statement, behaviour)),
        }
    }

    fn may_be_redefined(&self, statement: &Statement<'_>) -> bool {
        let Some(names) = &self.redefined else { return true };
        // A macro's name need not include the suffixes that follow it.
        let stem = statement.mnemonic.split('.').next().unwrap_or_default();
        let mut words = statement.operand_words().chain([stem, &statement.mnemonic]);
        words.any(|word| names.contains(word))
    }
}

fn is_harmless_directive(statement: &Statement<'_>) -> bool {
    // A second operand would be the padding's value.
    let is_listed = HARMLESS_DIRECTIVES.contains(&&*statement.mnemonic) && !statement.operands.contains(',');
    is_listed || statement.mnemonic.starts_with(".cfi_")
}

#[cfg(test)]
mod tests;
