//! What a module does with each global, and so whether code that it does not show can reach the global.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{
    AttrSetId, Body, Constant, Global, GlobalId, GlobalKind, Id, IdVec, InstId, MemoryUse, ModRef, Module, Operand,
    OperandRole, Ordering, Value,
};

bitflags::bitflags! {
    /// The ways in which a global is used.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct GlobalUses: u8 {
        /// It is called by this name, with its own type and convention, and with only inert bundles.
        const CALLED = 1 << 0;
        /// A load that is neither volatile nor ordered reads at its start.
        const LOADED = 1 << 1;
        /// Such a store writes at its start.
        const STORED_TO = 1 << 2;
        /// One of its blocks has its address taken.
        const BLOCK_ADDRESS = 1 << 3;
        /// The IR mentions it in any other way, such as in a constant, an alias or `llvm.used`.
        const ADDRESS_TAKEN = 1 << 4;
        /// Inline or module-level assembly may name it.
        const IN_ASSEMBLY = 1 << 5;
        /// It chooses its section, by whose bounds other code can find it.
        const IN_SECTION = 1 << 6;
        /// Other modules can name it.
        const PUBLIC = 1 << 7;
    }
}

impl GlobalUses {
    /// Whether anything but the module's direct calls, loads and stores may reach the global.
    pub fn escapes(self) -> bool {
        self.intersects(Self::ADDRESS_TAKEN | Self::IN_ASSEMBLY | Self::IN_SECTION | Self::PUBLIC)
    }
}

/// Uses of globals.
impl Module {
    /// Whether the program chooses where `global` lies: by a `section`, a pragma or a [linker script](Module::pick).
    pub fn is_placed(&self, global: &Global) -> bool {
        // A pragma's choice of sections comes as attributes.
        let has_pragma = match &global.kind {
            GlobalKind::Variable(variable) => variable.attrs != AttrSetId::EMPTY,
            GlobalKind::Function(it) => self[self[it.attrs].function].string("implicit-section-name").is_some(),
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => false,
        };
        global.section.is_some() || global.is_picked || has_pragma
    }

    /// How each global is used. Every call scans the whole module, in the caller's rayon pool.
    ///
    /// ```
    /// use attributor_ir::{GlobalUses, Module};
    ///
    /// let module = Module::parse(
    ///     r#"define internal void @quiet() { ret void }
    ///     define internal void @handler() { call void @quiet() ret void }
    ///     module asm "b handler""#,
    /// )?;
    /// assert_eq!(module.global_uses().values(), [GlobalUses::CALLED, GlobalUses::IN_ASSEMBLY]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn global_uses(&self) -> IdVec<GlobalId, GlobalUses> {
        let scan = Scan { module: self, uses: self.globals().map(|_| AtomicU8::new(0)).collect() };
        let assembly = AssemblyNames::of(self);
        self.constants.values().iter().for_each(|constant| scan.constant(constant));
        (0..self.globals.len()).into_par_iter().for_each(|index| scan.global(GlobalId::new(index), &assembly));
        scan.uses.into_values().into_iter().map(|uses| GlobalUses::from_bits_retain(uses.into_inner())).collect()
    }
}

struct Scan<'m> {
    module: &'m Module,
    uses: IdVec<GlobalId, AtomicU8>,
}

impl Scan<'_> {
    #[inline]
    fn add(&self, global: GlobalId, uses: GlobalUses) {
        // Reading first keeps a much-used global's cache line shared between the threads.
        if self.uses[global].load(Relaxed) & uses.bits() != uses.bits() {
            self.uses[global].fetch_or(uses.bits(), Relaxed);
        }
    }

    fn take_address(&self, value: Value) {
        if let Operand::Global(global) = value.kind() {
            self.add(global, GlobalUses::ADDRESS_TAKEN);
        }
    }

    fn constant(&self, constant: &Constant) {
        match *constant {
            Constant::BlockAddress { function, .. } => self.add(function, GlobalUses::BLOCK_ADDRESS),
            _ => constant.operands().for_each(|value| self.take_address(value)),
        }
    }

    fn global(&self, id: GlobalId, assembly: &AssemblyNames<'_>) {
        let global = &self.module[id];
        let mut uses = GlobalUses::empty();
        uses.set(GlobalUses::PUBLIC, !global.linkage.is_local());
        uses.set(GlobalUses::IN_SECTION, self.module.is_placed(global));
        uses.set(GlobalUses::IN_ASSEMBLY, assembly.may_name(global));
        self.add(id, uses);
        global.operands().for_each(|value| self.take_address(value));
        let Some(body) = self.module.body(id) else { return };
        for inst in body.insts() {
            body.for_each_use(inst, |value, role| {
                if let Operand::Global(used) = value.kind() {
                    self.operand(body, inst, used, role);
                }
            });
        }
    }

    /// Few operands are globals, and the test for one is inlined for every kind of instruction.
    #[inline(never)]
    fn operand(&self, body: &Body, inst: InstId, used: GlobalId, role: OperandRole) {
        self.add(used, self.use_by(body, inst, used, role).unwrap_or(GlobalUses::ADDRESS_TAKEN));
    }

    /// What `inst` does with its operand `used`, unless that lets the address out.
    fn use_by(&self, body: &Body, inst: InstId, used: GlobalId, role: OperandRole) -> Option<GlobalUses> {
        match (role, body[inst].op.memory_use()) {
            (OperandRole::Callee, MemoryUse::Call(call)) => {
                let is_inert = body[body[call].bundles].iter().all(|bundle| bundle.is_inert());
                (is_inert && self.module.call_fits(&body[call], used)).then_some(GlobalUses::CALLED)
            }
            (OperandRole::Accessed, MemoryUse::At { kind, access, .. }) => {
                let uses = if kind == ModRef::READ { GlobalUses::LOADED } else { GlobalUses::STORED_TO };
                (!access.is_volatile && access.ordering <= Ordering::Unordered).then_some(uses)
            }
            _ => None,
        }
    }
}

/// The symbols that a module's assembly may refer to. The assembly is not parsed: any word in it counts.
pub(crate) struct AssemblyNames<'m> {
    words: FxHashSet<&'m [u8]>,
    /// The words that a macro joins to one of its arguments, as `irq_` in `irq_\number`.
    fragments: FxHashSet<&'m [u8]>,
}

impl<'m> AssemblyNames<'m> {
    /// With more fragments than this, every name counts.
    const MOST_FRAGMENTS: usize = 64;

    pub(crate) fn of(module: &'m Module) -> Self {
        let mut names = Self { words: FxHashSet::default(), fragments: FxHashSet::default() };
        for text in assembly_texts(module) {
            names.words.extend(words(text));
            for at in memchr::memchr_iter(b'\\', text) {
                let before = text[..at].rsplit(is_separator).next();
                let after = text[at..].strip_prefix(b"\\()").and_then(|rest| rest.split(is_separator).next());
                names.fragments.extend([before, after].into_iter().flatten().filter(|word| !word.is_empty()));
            }
        }
        names
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &'m [u8]> {
        self.words.iter().copied()
    }

    pub(crate) fn may_name(&self, global: &Global) -> bool {
        if self.words.is_empty() || global.is_unnamed || global.is_intrinsic() {
            return false;
        }
        let name = global.name.as_bytes();
        let is_word = |word: &[u8]| {
            // Object formats put these before all symbols, or before the private ones.
            let prefixed = |prefix: &[u8]| self.words.contains(&*[prefix, word].concat());
            self.words.contains(word) || [&b"_"[..], b".L", b"L_"].into_iter().any(prefixed)
        };
        // A name with other characters in it is written in quotes, and has been cut up like the rest.
        words(name).all(is_word)
            || self.words.contains(&b".include"[..])
            || self.fragments.len() > Self::MOST_FRAGMENTS
            || self.fragments.iter().any(|fragment| name.starts_with(fragment) || name.ends_with(fragment))
    }
}

pub(crate) fn assembly_texts(module: &Module) -> impl Iterator<Item = &[u8]> {
    let inline = module.constants.values().iter().filter_map(|constant| match constant {
        Constant::Asm(asm) => Some(&*asm.template),
        _ => None,
    });
    inline.chain([module.asm()])
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

fn is_separator(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.".contains(byte)
}
