//! What the reader refuses, so that no later stage can overflow its stack or its arithmetic.

/// The bytes of text in one module, all its files together. Every id then fits the 30 bits that a value has for it.
pub(crate) const TEXT_BYTES: usize = 1 << 31;
/// How deeply types or constants nest, through named types too.
pub(crate) const NESTING: u32 = 256;
pub(crate) const INTEGER_BITS: u32 = 1 << 16;
pub(crate) const VECTOR_ELEMENTS: u32 = 1 << 16;
/// The size of one type. Sizes in bits then fit 64 bits.
pub(crate) const TYPE_BYTES: u64 = 1 << 60;
/// LLVM's own limit.
pub(crate) const ALIGNMENT_BYTES: u64 = 1 << 32;
/// Decoding bitcode may make this many bytes of records and text for each byte of the file, and so many more.
pub(crate) const BITCODE_EXPANSION: u64 = 256;
pub(crate) const BITCODE_ALLOWANCE: u64 = 4 << 20;
