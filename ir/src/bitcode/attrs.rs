//! Attributes. A *group* holds those of one position, and a *list* the groups of one function or call.

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::refusal::{Refusal, Result, entry, keyword};
use super::stream::{Fields, Records, signed};
use super::text::{If, Integer, Quoted, Text, put};
use super::types::Types;

/// By code.
const KEYWORDS: &str = "? align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null convergent \
    safestack argmemonly swiftself swifterror norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize \
    writeonly speculatable strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack \
    speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag preallocated nomerge \
    null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range swiftasync \
    nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind \
    presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison denormal_fpenv nooutline flatten noipa";

/// Where a group applies: 0 is the result, and the parameters follow.
type Slot = u32;

const FUNCTION: Slot = Slot::MAX;

#[derive(Default)]
pub(super) struct Attributes {
    /// What each group adds to its position: ` noundef`, say, or ` #3` for a function.
    groups: Vec<Box<[u8]>>,
    /// Each sorted by slot.
    lists: Vec<Box<[(Slot, usize)]>>,
    /// The `attributes #N` lines.
    pub(super) definitions: Vec<u8>,
}

/// The attributes of one function or call. Each text starts with a space, unless it is empty.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    groups: &'a [Box<[u8]>],
    slots: &'a [(Slot, usize)],
}

impl<'a> List<'a> {
    #[inline]
    fn at(self, slot: Slot) -> &'a [u8] {
        self.slots.binary_search_by_key(&slot, |entry| entry.0).map_or(&[], |index| &self.groups[self.slots[index].1])
    }

    pub(super) fn result(self) -> &'a [u8] {
        self.at(0)
    }

    pub(super) fn param(self, position: usize) -> &'a [u8] {
        self.at(position as Slot + 1)
    }

    pub(super) fn function(self) -> &'a [u8] {
        self.at(FUNCTION)
    }
}

impl Attributes {
    pub(super) fn read(
        groups: &Records,
        lists: &Records,
        types: &Types,
        release: u32,
        budget: &Budget,
    ) -> Result<Self> {
        let speller = Speller { keywords: KEYWORDS.split(' ').collect(), types, release };
        let (mut all, mut definitions, mut numbers) = (Self::default(), Text::new(budget), 0u64..);
        let mut by_id = FxHashMap::default();
        for (_, mut fields) in groups.iter() {
            let (id, slot, mut text) = (fields.next()?, fields.next()? as Slot, Text::new(budget));
            if slot == FUNCTION {
                let number = numbers.next().unwrap_or_default();
                put!(text, " #", number);
                put!(definitions, "attributes #", number, " = {");
                speller.group(fields, slot, &mut definitions)?;
                put!(definitions, " }\n");
            } else {
                speller.group(fields, slot, &mut text)?;
            }
            by_id.insert(id, (slot, all.groups.len()));
            all.groups.push(text.finish()?.into());
        }
        for (_, mut fields) in lists.iter() {
            let find = |id: &u64| by_id.get(id).copied().ok_or(Refusal::Undefined("attribute group", *id));
            let mut slots = fields.rest().iter().map(find).collect::<Result<Box<[_]>>>()?;
            slots.sort_unstable();
            all.lists.push(slots);
        }
        Ok(Self { definitions: definitions.finish()?, ..all })
    }

    /// The list that a record refers to by `field`, which is 0 for none.
    #[inline]
    pub(super) fn list(&self, field: u64) -> Result<List<'_>> {
        let slots: &[_] = if field == 0 { &[] } else { entry(&self.lists, field - 1, "attribute list")? };
        Ok(List { groups: &self.groups, slots })
    }
}

struct Speller<'a> {
    keywords: Vec<&'static str>,
    types: &'a Types,
    release: u32,
}

impl Speller<'_> {
    fn group(&self, mut fields: Fields<'_>, slot: Slot, text: &mut Text<'_>) -> Result<()> {
        while let Some(form) = fields.optional() {
            text.check_size()?;
            if let 3 | 4 = form {
                put!(text, " ", Quoted(terminated(&mut fields)?));
                if form == 4 {
                    put!(text, "=", Quoted(terminated(&mut fields)?));
                }
                continue;
            }
            let name = keyword(&self.keywords, fields.next()?, "attribute")?;
            put!(text, " ", name);
            match form {
                0 => {}
                1 => self.number(name, fields.next()?, slot, text)?,
                6 => put!(text, "(", self.types.name(fields.next()?)?, ")"),
                7 => {
                    let bits = fields.next()?;
                    put!(text, "(i", bits, " ");
                    bounds(bits, &mut fields, text)?;
                    put!(text, ")");
                }
                8 => {
                    let [count, _bits] = fields.array()?;
                    put!(text, "(");
                    for index in 0..count {
                        let [start, end] = fields.array()?.map(signed);
                        put!(text, If(index > 0, ", "), "(", start, ", ", end, ")");
                    }
                    put!(text, ")");
                }
                _ => return Err(Refusal::Unknown("form of attribute", form)),
            }
        }
        Ok(())
    }

    /// What follows the keyword of an attribute that is stored as one number.
    fn number(&self, name: &str, value: u64, slot: Slot, text: &mut Text<'_>) -> Result<()> {
        let (high, low) = (value >> 32, value as u32);
        match name {
            "align" | "alignstack" if slot == FUNCTION => put!(text, "=", value),
            "align" => put!(text, " ", value),
            "uwtable" => put!(text, If(value == 1, "(sync)")),
            "dead_on_return" if value == u64::MAX => {}
            "allocsize" if low == u32::MAX => put!(text, "(", high, ")"),
            "allocsize" | "vscale_range" => put!(text, "(", high, ",", low, ")"),
            "allockind" => {
                let kinds = ["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"];
                put!(text, "(\"", &*set_bits(value, &kinds)?.join(","), "\")");
            }
            "nofpclass" => {
                let classes = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
                put!(text, "(", &*set_bits(value, &classes)?.join(" "), ")");
            }
            "captures" if value >> 4 == value & 15 => put!(text, "(", &*captured(value & 15)?, ")"),
            "captures" if value >> 4 == 0 => put!(text, "(ret: ", &*captured(value)?, ")"),
            "captures" => put!(text, "(", &*captured(value >> 4)?, ", ret: ", &*captured(value & 15)?, ")"),
            "denormal_fpenv" => {
                let mode =
                    |index: u32| ["ieee", "preservesign", "positivezero", "dynamic"][(low >> (2 * index) & 3) as usize];
                put!(text, "(", mode(0), "|", mode(1));
                if low >> 4 != low & 15 {
                    put!(text, ", float: ", mode(2), "|", mode(3));
                }
                put!(text, ")");
            }
            "memory" => self.memory(value, text)?,
            _ => put!(text, "(", value, ")"),
        }
        Ok(())
    }

    /// Two bits for each location, under a byte that says which locations there are.
    fn memory(&self, value: u64, text: &mut Text<'_>) -> Result<()> {
        const DEFAULT: &str = "";
        const ALL: [&str; 6] = ["argmem", "inaccessiblemem", "errnomem", DEFAULT, "target_mem0", "target_mem1"];
        let accesses = value & u64::MAX >> 8;
        let locations: &[&str] = match value >> 56 {
            0 => &["argmem", "inaccessiblemem", DEFAULT],
            // LLVM 22 added two locations under the same version.
            1 if self.release < 22 && accesses >> 8 == 0 => &ALL[..4],
            1 | 2 => &ALL,
            version => return Err(Refusal::Unknown("version of `memory`", version)),
        };
        if accesses >> (2 * locations.len()) != 0 {
            return Err(Refusal::Unknown("location in `memory`", accesses));
        }
        let access = |index: usize| ["none", "read", "write", "readwrite"][(accesses >> (2 * index) & 3) as usize];
        let default = access(locations.iter().position(|&name| name == DEFAULT).unwrap_or_default());
        let others = locations.iter().enumerate().filter(|&(index, _)| access(index) != default);
        let mut parts: Vec<_> = others.map(|(index, name)| format!("{name}: {}", access(index))).collect();
        if default != "none" || parts.is_empty() {
            parts.insert(0, default.into());
        }
        put!(text, "(", &*parts.join(", "), ")");
        Ok(())
    }
}

/// The two bounds of a range of `bits`-wide integers.
pub(super) fn bounds(bits: u64, fields: &mut Fields<'_>, text: &mut Text<'_>) -> Result<()> {
    let words = if bits > 64 { fields.next()? } else { 1 << 32 | 1 };
    let (start, end) = (fields.take(words & u64::from(u32::MAX))?, fields.take(words >> 32)?);
    put!(text, Integer { bits, words: start, is_signed: true }, ", ", Integer { bits, words: end, is_signed: true });
    Ok(())
}

/// The characters up to the next zero.
fn terminated<'r>(fields: &mut Fields<'r>) -> Result<&'r [u64]> {
    let string = fields.take(fields.0.iter().take_while(|&&field| field != 0).count() as u64)?;
    fields.next().map(|_| string)
}

fn set_bits(value: u64, names: &[&'static str]) -> Result<Vec<&'static str>> {
    (0..64).filter(|bit| value >> bit & 1 == 1).map(|bit| keyword(names, bit, "bit of an attribute")).collect()
}

fn captured(parts: u64) -> Result<String> {
    let address = keyword(&["", "address_is_null", "?", "address"], parts & 3, "capture")?;
    Ok(match (address, keyword(&["", "read_provenance", "?", "provenance"], parts >> 2, "capture")?) {
        ("", "") => "none".into(),
        (one, "") | ("", one) => one.into(),
        (address, provenance) => format!("{address}, {provenance}"),
    })
}
