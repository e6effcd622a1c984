//! A function's block: its records, and the names of its values and blocks.
//!
//! Names and attachments come after the instructions, and an operand may be defined later than it is used. So all is
//! read, then named, and only then written.

use std::ops::Range;

use super::block;
use super::contents::Contents;
use super::refusal::{Refusal, Result, entry, require};
use super::scope::{Scope, Value, is_node};
use super::stream::{Block, Entry, Fields, Reader, Records};
use super::text::{Name, Text, put};
use super::types::{Form, TypeRef};

pub(super) mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RET: u64 = 10;
    pub const BR: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BR: u64 = 31;
    /// The instruction before has the same location as the last that had one.
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    /// Of the instruction before.
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const GEP: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const CMPXCHG: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const CLEANUP_RET: u64 = 48;
    pub const CATCH_RET: u64 = 49;
    pub const CATCH_PAD: u64 = 50;
    pub const CLEANUP_PAD: u64 = 51;
    pub const CATCH_SWITCH: u64 = 52;
    /// Of the next call.
    pub const BUNDLE: u64 = 55;
    pub const FNEG: u64 = 56;
    pub const CALL_BR: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_RMW: u64 = 59;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;
    // A debug record is stored after the instruction that it stands before.
    pub const DBG_VALUE: u64 = 61;
    pub const DBG_DECLARE: u64 = 62;
    pub const DBG_ASSIGN: u64 = 63;
    /// With a value in place of metadata that wraps it.
    pub const DBG_SIMPLE_VALUE: u64 = 64;
    pub const DBG_LABEL: u64 = 65;
    pub const DBG_DECLARE_VALUE: u64 = 66;
}

/// One instruction, by the positions of records.
pub(super) struct Instruction {
    pub(super) record: usize,
    pub(super) has_result: bool,
    pub(super) ends_block: bool,
    /// Among the body's attachments.
    pub(super) attachments: Option<u32>,
}

/// Holds one function after another, and keeps its memory between them.
#[derive(Default)]
pub(super) struct Body<'d> {
    pub(super) scope: Scope<'d>,
    pub(super) records: Records,
    pub(super) instructions: Vec<Instruction>,
    /// Where the scope's names spell each block.
    pub(super) blocks: Vec<Range<u32>>,
    pub(super) attachments: Records,
    /// The position among the attachments of the function's own.
    pub(super) own_attachments: Option<usize>,
    pub(super) is_variadic: bool,
    symbols: Records,
}

impl<'d> Body<'d> {
    /// Reads the body of the global `function`.
    pub(super) fn read(&mut self, module: &Contents<'d>, function: usize) -> Result<()> {
        let block = module.globals[function].body.ok_or(Refusal::Damaged("a declaration is said to have blocks"))?;
        self.read_records(module, block)?;
        let Form::Function { params, is_variadic, .. } = module.types.form(module.global_record(function).1.next()?)?
        else {
            return Err(Refusal::Damaged("a function has another kind of type"));
        };
        self.is_variadic = *is_variadic;
        module.budget.charge(params.len() * size_of::<Value>())?;
        self.scope.values.resize(params.len(), Value::Named(0..0));
        self.scope.types.extend_from_slice(params);
        self.scope.number_constants()?;
        self.scope.number_metadata(module.data)?;
        self.find_instructions(module)?;
        self.find_attachments()?;
        self.name_all(module, params.len())
    }

    fn read_records(&mut self, module: &Contents<'d>, block: Block<'d>) -> Result<()> {
        self.scope.clear();
        [&mut self.records, &mut self.attachments, &mut self.symbols].into_iter().for_each(Records::clear);
        let mut reader = Reader::new(block, &module.block_info, module.budget);
        loop {
            let inner = match reader.next(&mut self.records)? {
                Entry::Record => continue,
                Entry::Block(inner) => inner,
                Entry::End => return Ok(()),
            };
            let records = match inner.id {
                block::CONSTANTS => &mut self.scope.constants,
                block::METADATA => &mut self.scope.metadata_records,
                block::ATTACHMENTS => &mut self.attachments,
                block::SYMBOLS => &mut self.symbols,
                _ => continue,
            };
            Reader::new(inner, &module.block_info, module.budget).read_all(records)?;
        }
    }

    fn find_instructions(&mut self, module: &Contents<'_>) -> Result<()> {
        use code::*;
        self.instructions.clear();
        for (record, (code, fields)) in self.records.iter().enumerate() {
            let (has_result, ends_block) = match code {
                BLOCK_COUNT | LOCATION | SAME_LOCATION | BUNDLE | BLOCK_ADDRESS_USERS => continue,
                DBG_VALUE..=DBG_DECLARE_VALUE => continue,
                CALL | INVOKE | CALL_BR => {
                    let result = CallHeader::read(code, &mut { fields })?.signature(module)?.0;
                    (!matches!(module.types.form(result)?, Form::Void), code != CALL)
                }
                RET | BR | SWITCH | INDIRECT_BR | UNREACHABLE | RESUME | CLEANUP_RET | CATCH_RET => (false, true),
                STORE | ATOMIC_STORE | FENCE => (false, false),
                _ => (true, code == CATCH_SWITCH),
            };
            self.instructions.push(Instruction { record, has_result, ends_block, attachments: None });
        }
        require(self.instructions.last().is_some_and(|last| last.ends_block), "a function does not end in a terminator")
    }

    /// An instruction's attachments start with its number, which makes their count odd.
    fn find_attachments(&mut self) -> Result<()> {
        self.own_attachments = None;
        for (position, (_, mut fields)) in self.attachments.iter().enumerate() {
            if fields.0.len() % 2 == 0 {
                self.own_attachments = Some(position);
            } else {
                let number = fields.next()?;
                entry(&self.instructions, number, "instruction")?;
                self.instructions[number as usize].attachments = Some(position as u32);
            }
        }
        Ok(())
    }

    /// Gives each parameter, block and result its name from the symbols, or else the next number.
    fn name_all(&mut self, module: &Contents<'_>, param_count: usize) -> Result<()> {
        const BLOCK_SYMBOL: u64 = 2;
        let first_result = self.scope.values.len();
        let result_count = self.instructions.iter().filter(|each| each.has_result).count();
        let mut of_values: Vec<&[u64]> = vec![&[]; first_result + result_count];
        let mut of_blocks: Vec<&[u64]> = vec![&[]; self.instructions.iter().filter(|each| each.ends_block).count()];
        for (code, mut fields) in self.symbols.iter() {
            let (names, position) = match (code, fields.next()?) {
                (BLOCK_SYMBOL, block) => (&mut of_blocks, block),
                (_, value) => (&mut of_values, value.wrapping_sub(module.scope.values.len() as u64)),
            };
            entry(names, position, "value or block")?;
            names[position as usize] = fields.rest();
        }

        let (mut names, mut unnamed) = (Text::new(module.budget), 0u32..);
        let mut spell = |name: &[u64]| {
            let start = names.bytes.len() as u32;
            match name {
                [] => put!(names, "%", unnamed.next().unwrap_or_default()),
                _ => put!(names, "%", Name(name)),
            }
            start..names.bytes.len() as u32
        };
        (0..param_count).for_each(|param| self.scope.values[param] = Value::Named(spell(of_values[param])));
        self.blocks.clear();
        for (block, name) in self.instructions.split_inclusive(|each| each.ends_block).zip(of_blocks) {
            self.blocks.push(spell(name));
            for _ in block.iter().filter(|each| each.has_result) {
                self.scope.values.push(Value::Named(spell(of_values[self.scope.values.len()])));
            }
        }
        self.scope.names = names.finish()?;
        Ok(())
    }
}

/// How many numbered nodes the function in `block` defines. They come before its instructions.
pub(super) fn count_nodes(module: &Contents<'_>, block: Block<'_>) -> Result<u64> {
    let (mut reader, mut records) = (Reader::new(block, &module.block_info, module.budget), Records::default());
    while records.len() < 2 {
        match reader.next(&mut records)? {
            Entry::Block(inner) if inner.id == block::METADATA => {
                records.clear();
                Reader::new(inner, &module.block_info, module.budget).read_all(&mut records)?;
                return Ok(records.iter().filter(|record| is_node(record.0)).count() as u64);
            }
            Entry::End => break,
            Entry::Block(_) | Entry::Record => {}
        }
    }
    Ok(0)
}

/// What `call`, `invoke` and `callbr` store before their callee.
pub(super) struct CallHeader<'r> {
    pub(super) attrs: u64,
    pub(super) convention: u64,
    /// What comes before the keyword.
    pub(super) tail: &'static str,
    pub(super) fast_math: u64,
    /// The block that follows normally, and the others.
    pub(super) targets: Option<(u64, &'r [u64])>,
    pub(super) ty: TypeRef,
}

impl<'r> CallHeader<'r> {
    #[inline]
    pub(super) fn read(code: u64, fields: &mut Fields<'r>) -> Result<Self> {
        const CONVENTION: u64 = 0x3ff;
        let [attrs, flags] = fields.array()?;
        let has = |bit: u32| code == code::CALL && flags >> bit & 1 == 1;
        let markers = [(14, "musttail "), (0, "tail "), (16, "notail ")];
        Ok(Self {
            attrs,
            convention: CONVENTION & if code == code::INVOKE { flags } else { flags >> 1 },
            tail: markers.into_iter().find(|marker| has(marker.0)).map_or("", |marker| marker.1),
            fast_math: if has(17) { fields.next()? } else { 0 },
            targets: match code {
                code::INVOKE => Some((fields.next()?, fields.take(1)?)),
                code::CALL_BR => Some((fields.next()?, fields.next().and_then(|count| fields.take(count))?)),
                _ => None,
            },
            ty: fields.next()?,
        })
    }

    /// The result, the parameters, and whether more arguments may follow.
    #[inline]
    pub(super) fn signature<'m>(&self, module: &'m Contents<'_>) -> Result<(TypeRef, &'m [TypeRef], bool)> {
        match module.types.form(self.ty)? {
            Form::Function { result, params, is_variadic } => Ok((*result, params, *is_variadic)),
            _ => Err(Refusal::Damaged("a call has another kind of type")),
        }
    }
}
