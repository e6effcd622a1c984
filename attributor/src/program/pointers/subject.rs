//! The program under analysis, and what is worked out about it once.

use attributor_ir::{Binding, GlobalId, Id, IdVec, Type, TypeId};
use fixedbitset::FixedBitSet;

use super::constants;
use super::declared::Declared;
use super::scan::library::{Model, parses_numbers};
use super::sets::Flags;
use super::template::Words;
use crate::program::{Definition, Distrust, Ir};

/// A larger value has one variable for all its words.
const MOST_WORDS: u64 = 16;

pub(super) struct Subject<'a> {
    pub ir: &'a Ir<'a>,
    pub declared: Declared<'a>,
    pub models: IdVec<GlobalId, Option<Model>>,
    /// The size of a pointer, in bytes.
    pub word: u32,
    pub parses_numbers: bool,
    texts: FixedBitSet,
    /// The functions whose calls the linker's `--wrap` may send elsewhere.
    wrapped: FixedBitSet,
}

impl<'a> Subject<'a> {
    pub fn new(ir: &'a Ir<'a>) -> Self {
        let module = ir.module();
        let word = (module.data_layout().pointer_bits(0) / 8).max(1);
        let declared = Declared::new(module, word);
        let texts = module.globals().filter(|&global| constants::is_text(module, global));
        let texts = texts.map(Id::index).collect();
        let wrapped =
            module.globals().filter_map(|it| module.global_named(module[it].name.as_bytes().strip_prefix(b"__wrap_")?));
        let wrapped = wrapped.map(Id::index).collect();
        Self {
            ir,
            declared,
            models: Model::of_each(module),
            word,
            parses_numbers: parses_numbers(module),
            texts,
            wrapped,
        }
    }

    /// The body of `function`, if every call of it behaves as that does.
    pub fn body(&self, function: GlobalId) -> Option<Definition<'a>> {
        let module = self.ir.module();
        let is_replaceable = module.binding(function) < Binding::Equivalent
            || module[function].as_function()?.has_differing_copies
            || self.wrapped.contains(function.index());
        let is_code = !matches!(self.ir.distrust(function), Some(Distrust::Naked | Distrust::Coroutine));
        self.ir.definition(function).filter(|_| is_code && !is_replaceable)
    }

    /// Whether a call of `function` is judged without its body.
    pub fn is_modelled(&self, function: GlobalId) -> bool {
        self.models[function].is_some() || self.body(function).is_none()
    }

    pub fn is_text(&self, global: GlobalId) -> bool {
        self.texts.contains(global.index())
    }

    /// How many variables a value of type `ty` has.
    pub fn word_count(&self, ty: TypeId) -> u32 {
        let module = self.ir.module();
        match (&module[ty], module.layout(ty)) {
            (Type::Void | Type::Int(1) | Type::Label | Type::Metadata | Type::Token, _) => 0,
            (_, Some(layout)) if layout.store_size <= MOST_WORDS * u64::from(self.word) => {
                (layout.store_size as u32).div_ceil(self.word)
            }
            _ => 1,
        }
    }

    /// Whether `ty` is a number that has no room for an address.
    pub fn is_narrow(&self, ty: TypeId) -> bool {
        let module = self.ir.module();
        !self.declared.holds_pointers(ty) && module.layout(ty).is_some_and(|it| it.store_size < self.word.into())
    }

    /// Whether every calling convention passes a `ty` in the next core register, or word of the stack.
    pub fn takes_a_register(&self, ty: TypeId) -> bool {
        matches!(self.ir.module()[ty], Type::Int(_) | Type::Ptr { .. }) && self.word_count(ty) == 1
    }

    /// What a value of type `ty` from foreign code may be.
    pub fn foreign_value(&self, ty: TypeId) -> Flags {
        if self.is_narrow(ty) { Flags::NUMBER } else { Flags::FOREIGN }
    }

    /// Those of `words` that hold `size` bytes at `offset`.
    pub fn part_of(&self, words: Words, offset: u64, size: u64) -> Words {
        let [first, last] =
            [offset, offset + size.max(1) - 1].map(|byte| words.at((byte / u64::from(self.word)) as u32));
        let count = last.index() + 1 - first.index();
        Words { first, count: words.count.min(count as u32) }
    }
}
