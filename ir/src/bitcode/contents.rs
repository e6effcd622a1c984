//! One module's tables: all that its block holds but the bodies of functions, which are only located.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::attrs::Attributes;
use super::body::Body;
use super::budget::Budget;
use super::refusal::{Refusal, Result, entry, require};
use super::scope::{Scope, Value, metadata_code};
use super::stream::{Block, BlockInfo, Entry, Fields, Reader, Records, slice, to_bytes};
use super::text::{MetadataName, Name, Quoted, Text, put};
use super::types::Types;
use super::{DebugInfo, Source, block};
use crate::DataLayout;

/// The codes of the module's own records.
pub(super) mod code {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASM: u64 = 4;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const COLLECTOR: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const SYMBOL_TABLE_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const SOURCE_FILENAME: u64 = 16;
    pub const HASH: u64 = 17;
    pub const IFUNC: u64 = 18;
    /// A key and a value for the next `ASM`.
    pub const ASM_PROPERTY: u64 = 19;
    pub const GUIDS: u64 = 20;
}

/// A function, variable, alias or ifunc.
pub(super) struct Global<'d> {
    /// The position of its record among the module's.
    record: usize,
    /// The position among the metadata records of its attachments, unless it is a defined function.
    attachments: Option<usize>,
    pub(super) body: Option<Block<'d>>,
    /// Made when a `blockaddress` needs them.
    block_names: OnceLock<Result<Vec<Box<[u8]>>>>,
}

pub(super) struct Contents<'d> {
    pub(super) data: &'d [u8],
    pub(super) budget: &'d Budget,
    pub(super) debug_info: DebugInfo,
    /// The major release of LLVM that wrote it; 0 for another producer.
    pub(super) release: u32,
    /// The table that holds the names of globals, comdats and partitions.
    pub(super) strings: &'d [u8],
    pub(super) block_info: BlockInfo,
    pub(super) records: Records,
    /// Only its address spaces matter here.
    pub(super) layout: DataLayout,
    pub(super) types: Types,
    pub(super) attrs: Attributes,
    /// In the order of their numbers as values.
    pub(super) globals: Vec<Global<'d>>,
    pub(super) scope: Scope<'d>,
    // Each of these is held as the text spells it.
    pub(super) sections: Vec<Box<[u8]>>,
    pub(super) collectors: Vec<Box<[u8]>>,
    pub(super) comdats: Vec<Box<[u8]>>,
    pub(super) bundle_tags: Vec<Box<[u8]>>,
    pub(super) sync_scopes: Vec<Box<[u8]>>,
    pub(super) metadata_kinds: FxHashMap<u64, Box<[u8]>>,
}

/// The blocks inside a module's.
struct Blocks<'a, 'd> {
    all: Vec<Block<'d>>,
    info: &'a BlockInfo,
    budget: &'a Budget,
}

impl<'d> Blocks<'_, 'd> {
    fn of_kind(&self, id: u64) -> impl Iterator<Item = Block<'d>> {
        self.all.iter().copied().filter(move |block| block.id == id)
    }

    fn records(&self, id: u64) -> Result<Records> {
        let mut records = Records::default();
        self.of_kind(id).try_for_each(|block| Reader::new(block, self.info, self.budget).read_all(&mut records))?;
        Ok(records)
    }

    fn strings(&self, id: u64) -> Result<Vec<Box<[u8]>>> {
        self.records(id)?.iter().map(|(_, fields)| spelled(Quoted(fields.0), self.budget)).collect()
    }
}

fn spelled(token: impl super::text::Token, budget: &Budget) -> Result<Box<[u8]>> {
    let mut text = Text::new(budget);
    put!(text, token);
    text.finish().map(Vec::into)
}

impl<'d> Contents<'d> {
    pub(super) fn read(
        Source { data, module, release, strings }: Source<'d>,
        debug_info: DebugInfo,
        budget: &'d Budget,
    ) -> Result<Self> {
        let (mut records, mut all, no_info) = (Records::default(), Vec::new(), BlockInfo::default());
        let mut reader = Reader::new(module, &no_info, budget);
        loop {
            match reader.next(&mut records)? {
                Entry::Record => {}
                Entry::Block(block) => all.push(block),
                Entry::End => break,
            }
        }
        let info = all.iter().find(|block| block.id == block::INFO).map(|&block| BlockInfo::read(block, budget));
        let block_info = info.transpose()?.unwrap_or_default();
        let blocks = Blocks { all, info: &block_info, budget };

        let types = Types::read(&blocks.records(block::TYPES)?, budget)?;
        let (groups, lists) = (blocks.records(block::ATTRIBUTE_GROUPS)?, blocks.records(block::ATTRIBUTE_LISTS)?);
        let kind = |(_, mut fields): (u64, Fields<'_>)| Ok((fields.next()?, spelled(MetadataName(fields.0), budget)?));
        let (constants, metadata) =
            rayon::join(|| blocks.records(block::CONSTANTS), || blocks.records(block::METADATA));
        let bodies: Vec<_> = blocks.of_kind(block::FUNCTION).collect();
        let mut contents = Self {
            attrs: Attributes::read(&groups, &lists, &types, release, budget)?,
            scope: Scope { constants: constants?, metadata_records: metadata?, ..Scope::default() },
            bundle_tags: blocks.strings(block::BUNDLE_TAGS)?,
            sync_scopes: blocks.strings(block::SYNC_SCOPES)?,
            metadata_kinds: blocks.records(block::METADATA_KINDS)?.iter().map(kind).collect::<Result<_>>()?,
            layout: DataLayout::default(),
            globals: Vec::new(),
            sections: Vec::new(),
            collectors: Vec::new(),
            comdats: Vec::new(),
            data,
            budget,
            debug_info,
            release,
            strings,
            block_info,
            records,
            types,
        };
        contents.sort_records()?;
        contents.number_globals(bodies)?;
        contents.scope.number_constants()?;
        contents.scope.number_metadata(data)?;
        contents.find_attachments()?;
        Ok(contents)
    }

    fn sort_records(&mut self) -> Result<()> {
        for (record, (code, mut fields)) in self.records.iter().enumerate() {
            match code {
                code::VERSION => match fields.next()? {
                    2 => {}
                    version => return Err(Refusal::Unknown("version", version)),
                },
                // The reader of the text reports a layout that is malformed.
                code::DATA_LAYOUT => {
                    self.layout = DataLayout::parse(&String::from_utf8_lossy(&to_bytes(fields.0))).unwrap_or_default();
                }
                code::SECTION => self.sections.push(spelled(Quoted(fields.0), self.budget)?),
                code::COLLECTOR => self.collectors.push(spelled(Quoted(fields.0), self.budget)?),
                code::COMDAT => {
                    let name = slice(self.strings, fields.next()?, fields.next()?)?;
                    self.comdats.push(spelled(Name(name), self.budget)?);
                }
                code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {
                    self.globals.push(Global { record, attachments: None, body: None, block_names: OnceLock::new() });
                }
                code::TRIPLE | code::SOURCE_FILENAME | code::ASM | code::ASM_PROPERTY => {}
                code::SYMBOL_TABLE_OFFSET | code::HASH | code::GUIDS => {}
                _ => return Err(Refusal::Unknown("record of a module", code)),
            }
        }
        Ok(())
    }

    /// Gives each global its name, its type and its body. Bodies come in the order of the functions that have one.
    fn number_globals(&mut self, bodies: Vec<Block<'d>>) -> Result<()> {
        let (mut bodies, mut names, mut unnamed) = (bodies.into_iter(), Text::new(self.budget), 0u64..);
        self.scope.values.resize(self.globals.len(), Value::Named(0..0));
        self.scope.types.resize(self.globals.len(), 0);
        for id in self.globals_in_text_order() {
            let (code, mut fields) = self.records.get(self.globals[id].record);
            let start = names.bytes.len() as u32;
            match slice(self.strings, fields.next()?, fields.next()?)? {
                [] => put!(names, "@", unnamed.next().unwrap_or_default()),
                name => put!(names, "@", Name(name)),
            }
            names.check_size()?;
            let field = |index: usize| fields.0.get(index).copied().unwrap_or(0);
            let address_space = match code {
                code::VARIABLE => field(1) >> 2,
                code::FUNCTION => field(16),
                _ => field(1),
            };
            if code == code::FUNCTION && field(2) == 0 {
                self.globals[id].body = Some(bodies.next().ok_or(Refusal::Damaged("a function's body is missing"))?);
            }
            self.scope.values[id] = Value::Named(start..names.bytes.len() as u32);
            self.scope.types[id] = self.types.pointer(address_space)?;
        }
        self.scope.names = names.finish()?;
        require(bodies.next().is_none(), "a body belongs to no function")
    }

    fn find_attachments(&mut self) -> Result<()> {
        for (position, (code, mut fields)) in self.scope.metadata_records.iter().enumerate() {
            if code == metadata_code::GLOBAL_ATTACHMENTS {
                let id = fields.next()?;
                entry(&self.globals, id, "global")?;
                self.globals[id as usize].attachments = Some(position);
            }
        }
        Ok(())
    }

    /// Variables, aliases, ifuncs and then functions, as LLVM writes them.
    pub(super) fn globals_in_text_order(&self) -> Vec<usize> {
        let mut ids: Vec<_> = (0..self.globals.len()).collect();
        let order = [code::VARIABLE, code::ALIAS, code::IFUNC, code::FUNCTION];
        ids.sort_by_key(|&id| order.iter().position(|&code| code == self.global_record(id).0));
        ids
    }

    /// The code of a global's record, and its fields after the name.
    pub(super) fn global_record(&self, id: usize) -> (u64, Fields<'_>) {
        let (code, fields) = self.records.get(self.globals[id].record);
        (code, Fields(fields.0.get(2..).unwrap_or_default()))
    }

    pub(super) fn global_attachments(&self, id: usize) -> Fields<'_> {
        Fields(self.globals[id].attachments.map_or(&[], |record| &self.scope.metadata_records.get(record).1.0[1..]))
    }

    /// The name of a block, with its `%`.
    pub(super) fn block_name(&self, function: u64, block: u64) -> Result<&[u8]> {
        let names = entry(&self.globals, function, "function")?.block_names.get_or_init(|| {
            let mut body = Body::default();
            body.read(self, function as usize)?;
            Ok(body.blocks.iter().map(|name| body.scope.name(name).into()).collect())
        });
        entry(names.as_ref().map_err(|&refusal| refusal)?, block, "block").map(|name| &**name)
    }
}
