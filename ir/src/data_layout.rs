//! The `target datalayout` string, and the layout that it gives each type.

use std::collections::BTreeMap;

use crate::{Align, Layout, limits, triple};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

impl Alignments {
    fn both(align: Align) -> Self {
        Self { abi: align, preferred: align }
    }

    /// Those of a float or vector whose width the string does not mention.
    fn natural(bits: u64) -> Self {
        Self::both(Align::from_bytes(bits.div_ceil(8).next_power_of_two()).unwrap_or(Align::ONE))
    }

    /// Reads `abi[:preferred]`, in bits.
    fn from_fields(fields: &[u32]) -> Option<Self> {
        let align = |bits: u32| Align::from_bytes(u64::from(bits / 8).max(1)).filter(|_| bits.is_multiple_of(8));
        let abi = align(*fields.first()?)?;
        Some(Self { abi, preferred: fields.get(1).map_or(Some(abi), |&bits| align(bits))?.max(abi) })
    }

    fn layout(self, store_size: u64) -> Layout {
        let size = store_size.next_multiple_of(self.abi.bytes());
        Layout { store_size, size, align: self.abi, preferred_align: self.preferred, field_offsets: Box::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pointer {
    bits: u32,
    index_bits: u32,
    alignments: Alignments,
}

/// A parsed `target datalayout`. The default stands in where the target is unknown, and has LLVM's 64-bit pointers.
///
/// ```
/// use attributor_ir::{DataLayout, Module};
///
/// let module = Module::parse_with_layout("a.ll", "@a = global ptr null", &DataLayout::arm())?;
/// let layout = module.data_layout();
/// assert_eq!((layout.pointer_bits(0), layout.index_bits(0), layout.is_big_endian()), (32, 32, false));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    is_known: bool,
    is_big_endian: bool,
    /// Whether symbols in object files have an underscore before the name.
    pub(crate) prefixes_underscore: bool,
    /// By width in bits.
    integers: BTreeMap<u32, Alignments>,
    floats: BTreeMap<u32, Alignments>,
    vectors: BTreeMap<u32, Alignments>,
    /// By address space.
    pointers: BTreeMap<u32, Pointer>,
    aggregates: Alignments,
    pub(crate) program_address_space: u32,
    pub(crate) alloca_address_space: u32,
    pub(crate) global_address_space: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignments::natural(bits.into()));
        let eight = Alignments::natural(64);
        let long = (64, Alignments { abi: Alignments::natural(32).abi, ..eight });
        Self {
            is_known: false,
            is_big_endian: false,
            prefixes_underscore: false,
            integers: [natural(1), natural(8), natural(16), natural(32), long].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            pointers: [(0, Pointer { bits: 64, index_bits: 64, alignments: eight })].into(),
            aggregates: Alignments { abi: Align::ONE, ..eight },
            program_address_space: 0,
            alloca_address_space: 0,
            global_address_space: 0,
        }
    }
}

impl DataLayout {
    /// The layout of little-endian 32-bit ARM, under the AAPCS.
    pub fn arm() -> Self {
        Self::parse("e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64").expect("this layout is valid")
    }

    /// The layout that a target triple implies, for the common architectures.
    pub fn of_triple(triple: &str) -> Option<Self> {
        Self::parse(&triple::layout_of(triple)?).ok()
    }

    /// Whether this is the target's own layout. If not, only [`Module::certain_layout`](crate::Module::certain_layout)
    /// holds wherever the code may come to run.
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    /// Whether files with the two layouts can be linked. LLVM 20 gave AArch64 the address spaces of Microsoft's
    /// `__ptr32` and `__ptr64`, which earlier files do not use.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let without_them = |layout: &Self| {
            let mut layout = layout.clone();
            layout.pointers.retain(|space, _| !(270..=272).contains(space));
            layout
        };
        self == other || without_them(self) == without_them(other)
    }

    /// Whether the most significant byte comes first.
    pub fn is_big_endian(&self) -> bool {
        self.is_big_endian
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// The layout that `text` describes, or else its first malformed part.
    pub(crate) fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self { is_known: true, ..Self::default() };
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let fields = || -> Option<Vec<u32>> {
            // A pointer's flags and the name of its address space do not affect its layout.
            let number = |field: &str| match field.split('(').next()?.trim_start_matches(['u', 'e', 'z']) {
                "" => Some(0),
                digits => digits.parse().ok(),
            };
            rest.split(':').map(number).collect()
        };
        match letter {
            "e" | "E" => self.is_big_endian = letter == "E",
            "P" => self.program_address_space = rest.parse().ok()?,
            "A" => self.alloca_address_space = rest.parse().ok()?,
            "G" => self.global_address_space = rest.parse().ok()?,
            "a" => self.aggregates = Alignments::from_fields(&fields()?[1..])?,
            "i" | "f" | "v" => {
                let fields = fields()?;
                let table = match letter {
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                table.insert(fields[0], Alignments::from_fields(&fields[1..])?);
            }
            "p" => {
                let fields = fields()?;
                let bits = *fields.get(1).filter(|bits| (1..=limits::INTEGER_BITS).contains(bits))?;
                let index_bits =
                    Some(fields.get(4).copied().unwrap_or(bits)).filter(|index| (1..=bits).contains(index))?;
                let alignments = Alignments::from_fields(&fields[2..])?;
                self.pointers.insert(fields[0], Pointer { bits, index_bits, alignments });
            }
            "m" => self.prefixes_underscore = matches!(rest, ":o" | ":x"),
            "S" | "F" | "n" | "s" => {}
            _ => return None,
        }
        Some(())
    }

    fn pointer(&self, address_space: u32) -> &Pointer {
        self.pointers.get(&address_space).unwrap_or(&self.pointers[&0])
    }

    pub(crate) fn of_pointer(&self, address_space: u32) -> Layout {
        let pointer = self.pointer(address_space);
        pointer.alignments.layout(pointer.bits.div_ceil(8).into())
    }

    /// An integer is aligned as the narrowest listed one that holds it, or else as the widest.
    pub(crate) fn of_integer(&self, bits: u32) -> Layout {
        let listed = self.integers.range(bits..).next().or(self.integers.last_key_value());
        listed.map_or(Alignments::both(Align::ONE), |entry| *entry.1).layout(bits.div_ceil(8).into())
    }

    pub(crate) fn of_float(&self, bits: u32) -> Layout {
        self.floats.get(&bits).copied().unwrap_or(Alignments::natural(bits.into())).layout((bits / 8).into())
    }

    pub(crate) fn of_vector(&self, bits: u64) -> Layout {
        let listed = u32::try_from(bits).ok().and_then(|bits| self.vectors.get(&bits));
        listed.copied().unwrap_or(Alignments::natural(bits)).layout(bits.div_ceil(8))
    }

    /// `None` if the array is too large.
    pub(crate) fn of_array(len: u64, element: &Layout) -> Option<Layout> {
        let size = len.checked_mul(element.size).filter(|&size| size <= limits::TYPE_BYTES)?;
        Some(Layout { store_size: size, size, field_offsets: Box::default(), ..*element })
    }

    /// `None` if the structure is too large.
    pub(crate) fn of_struct(&self, fields: &[&Layout], packed: bool) -> Option<Layout> {
        let (mut end, mut strictest) = (0u64, Align::ONE);
        let mut place = |field: &&Layout| {
            let align = if packed { Align::ONE } else { field.align };
            let offset = end.next_multiple_of(align.bytes());
            (end, strictest) = (offset + field.size, strictest.max(align));
            (end <= limits::TYPE_BYTES).then_some(offset)
        };
        let field_offsets = fields.iter().map(&mut place).collect::<Option<_>>()?;
        let abi = if packed { Align::ONE } else { strictest.max(self.aggregates.abi) };
        let alignments = Alignments { abi, preferred: strictest.max(self.aggregates.preferred) };
        Some(Layout { field_offsets, ..alignments.layout(end.next_multiple_of(strictest.bytes())) })
    }
}
