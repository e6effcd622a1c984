//! One of LLVM's attributes, with its arguments.

use std::fmt;

use attributor_ir::{Align, Attr, AttrSet, ByteSet, Captures, FpClasses, IntRange, MemoryEffects};

/// One inferred attribute. Displays as LLVM 22 writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the attribute that it is named after")]
pub enum Fact {
    /// An attribute without arguments.
    Flag(Attr),
    Memory(MemoryEffects),
    Captures(Captures),
    Align(Align),
    Dereferenceable(u64),
    Range(IntRange),
    NoFpClass(FpClasses),
    Initializes(ByteSet),
}

impl Fact {
    pub(crate) fn add_to(self, attrs: &mut AttrSet) {
        match self {
            Self::Flag(attr) => attrs.insert(attr),
            Self::Memory(effects) => attrs.memory = Some(effects),
            Self::Captures(captures) => attrs.captures = Some(captures),
            Self::Align(align) => attrs.align = Some(align),
            Self::Dereferenceable(bytes) => attrs.dereferenceable = bytes,
            Self::Range(range) => attrs.range = Some(range),
            Self::NoFpClass(classes) => attrs.nofpclass = classes,
            Self::Initializes(bytes) => attrs.initializes = bytes,
        }
    }

    /// Whether writing it would add nothing to `attrs`.
    pub(crate) fn is_stated_by(self, attrs: &AttrSet) -> bool {
        match self {
            Self::Flag(attr) => attrs.has(attr),
            Self::Memory(effects) => effects == attrs.memory.unwrap_or(MemoryEffects::ALL),
            Self::Captures(captures) => captures == attrs.captures.unwrap_or(Captures::ALL),
            Self::Align(align) => align <= attrs.align.unwrap_or(Align::ONE),
            Self::Dereferenceable(bytes) => bytes <= attrs.dereferenceable,
            Self::Range(range) => Some(range) == attrs.range,
            Self::NoFpClass(classes) => attrs.nofpclass.contains(classes),
            // What is written may reach beyond the bytes that are modelled, and is never replaced.
            Self::Initializes(bytes) => bytes.is_empty() || attrs.has(Attr::Initializes),
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flag(attr) => out.write_str(attr.keyword()),
            Self::Memory(effects) => effects.fmt(out),
            Self::Captures(captures) => captures.fmt(out),
            Self::Align(align) => write!(out, "align {}", align.bytes()),
            Self::Dereferenceable(bytes) => write!(out, "dereferenceable({bytes})"),
            Self::Initializes(bytes) => write!(out, "initializes({bytes})"),
            Self::NoFpClass(classes) => write!(out, "nofpclass({classes})"),
            Self::Range(IntRange { bits, start, end }) => {
                let [start, end] = [start, end].map(|bound| (bound << (128 - bits)).cast_signed() >> (128 - bits));
                write!(out, "range(i{bits} {start}, {end})")
            }
        }
    }
}
