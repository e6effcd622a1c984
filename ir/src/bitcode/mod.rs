//! Decodes bitcode to text, which the one reader then checks and reads as any other.
//!
//! 1. [`split`] finds the modules in a stream, and [`contents`] reads each one's tables.
//! 2. Globals and metadata are written in pieces, in parallel. A function's [`body`] is first read for that.
//!
//! The decoder checks only what it needs to go on, and the [`budget`] bounds its work whatever the input. A code that
//! it does not know is refused, never passed over. Only blocks that say nothing about the program are skipped: ThinLTO's
//! summaries, the orders of uses, and symbol tables.

mod attrs;
mod body;
mod budget;
mod constants;
mod contents;
mod control;
mod debug_nodes;
mod dwarf;
mod function;
mod globals;
mod insts;
mod metadata;
mod operators;
mod printer;
mod refusal;
mod scope;
mod stream;
mod text;
mod types;

use std::ops::RangeInclusive;

use rayon::prelude::*;

use self::body::Body;
use self::budget::Budget;
pub(crate) use self::constants::widened;
use self::contents::Contents;
use self::function::FunctionPrinter;
use self::printer::Printer;
pub(crate) use self::refusal::Refusal;
use self::refusal::{Result, require};
use self::scope::Scope;
use self::stream::{Bits, Block, BlockInfo, Reader, Records, slice, to_bytes};
use self::text::{Text, put};

/// The releases of LLVM whose bitcode is read.
const RELEASES: RangeInclusive<u32> = 19..=23;

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Starts the header that Apple's targets put before the stream.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

/// How many globals, and how many nodes, make one piece of work.
const GLOBALS_IN_PIECE: usize = 32;
const NODES_IN_PIECE: usize = 4096;

mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const SYMBOLS: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const SYNC_SCOPES: u64 = 26;
}

/// What becomes of debug information, which is most of the text of a module that has any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DebugInfo {
    #[default]
    Kept,
    /// Its nodes are empty and its records blank, so that everything else keeps its line.
    Skipped,
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The text of each module in `bytes`. There are several if ThinLTO has split a unit, or a linker has joined sections.
pub(crate) fn decode(bytes: &[u8], debug_info: DebugInfo) -> Result<Vec<Vec<u8>>> {
    let budget = Budget::for_file(bytes.len());
    let decode_all = || {
        split(bytes, &budget)?.into_iter().map(|source| write(&Contents::read(source, debug_info, &budget)?)).collect()
    };
    let texts = decode_all();
    // Which piece finds the budget spent depends on the threads, but whether it is spent does not.
    budget.check().and(texts)
}

/// The names that a linker can find in `bytes`, which takes little of the work of decoding.
pub(crate) fn defined_names(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let (budget, mut names) = (Budget::for_file(bytes.len()), Vec::new());
    for source in split(bytes, &budget)? {
        let mut records = Records::default();
        Reader::new(source.module, &BlockInfo::default(), &budget).read_all(&mut records)?;
        for (_, mut fields) in records.iter().filter(|&(code, fields)| globals::is_public_definition(code, fields)) {
            let name = slice(source.strings, fields.next()?, fields.next()?)?;
            budget.charge(name.len())?;
            names.push(name);
        }
    }
    Ok(names)
}

/// A module in a stream.
#[derive(Clone, Copy)]
struct Source<'d> {
    data: &'d [u8],
    module: Block<'d>,
    release: u32,
    strings: &'d [u8],
}

fn split<'d>(mut rest: &'d [u8], budget: &Budget) -> Result<Vec<Source<'d>>> {
    let mut sources = Vec::new();
    while !rest.is_empty() {
        if rest.starts_with(WRAPPER_MAGIC) {
            let mut header = Bits::new(rest, 8);
            let (start, len) = (header.fixed(32), header.fixed(32));
            let stream = slice(rest, start, len).ok().filter(|stream| stream.starts_with(MAGIC));
            split_stream(stream.ok_or(Refusal::Damaged("its wrapper holds no bitcode"))?, budget, &mut sources)?;
            rest = &rest[(start + len) as usize..];
        } else {
            require(rest.starts_with(MAGIC), "something else follows the last block")?;
            rest = &rest[split_stream(rest, budget, &mut sources)?..];
        }
        // Sections and archives pad what they hold.
        rest = &rest[rest.iter().take_while(|byte| matches!(byte, 0 | b'\n')).count()..];
    }
    require(!sources.is_empty(), "there is no module").map(|()| sources)
}

/// Adds the modules of the stream at the start of `data`, and returns its length.
fn split_stream<'d>(data: &'d [u8], budget: &Budget, sources: &mut Vec<Source<'d>>) -> Result<usize> {
    const STARTS_BLOCK: u64 = 1;
    let (mut bits, mut release, mut waiting) = (Bits::new(data, MAGIC.len()), 0, Vec::new());
    let records_of = |block| {
        let mut records = Records::default();
        Reader::new(block, &BlockInfo::default(), budget).read_all(&mut records).map(|()| records)
    };
    while { bits }.fixed(2) == STARTS_BLOCK {
        bits.fixed(2);
        let block = bits.block()?;
        match block.id {
            block::IDENTIFICATION => release = release_of(&records_of(block)?)?,
            block::MODULE => waiting.push((block, release)),
            // One table serves all the modules since the last.
            block::STRINGS => {
                let [start, len] = records_of(block)?.iter().next().map_or(Ok([0; 2]), |mut blob| blob.1.array())?;
                let strings = slice(data, start, len)?;
                sources.extend(waiting.drain(..).map(|(module, release)| Source { data, module, release, strings }));
            }
            _ => {}
        }
    }
    require(waiting.is_empty(), "the table of names is missing").map(|()| bits.byte())
}

/// The release of LLVM that a producer names, which must be one that is read; 0 if it names none, as Apple's and Zig's.
fn release_of(identification: &Records) -> Result<u32> {
    const PRODUCER: u64 = 1;
    const EPOCH: u64 = 2;
    let fields = |wanted| identification.iter().find(|record| record.0 == wanted).map_or(&[][..], |record| record.1.0);
    let producer = String::from_utf8_lossy(&to_bytes(fields(PRODUCER))).into_owned();
    match (producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse().ok()), fields(EPOCH)) {
        (Some(release), _) if !RELEASES.contains(&release) => Err(Refusal::Release(release)),
        (_, &[epoch @ 1..=u64::MAX]) => Err(Refusal::Unknown("epoch", epoch)),
        (release, _) => Ok(release.unwrap_or(0)),
    }
}

fn write<'a>(module: &'a Contents<'a>) -> Result<Vec<u8>> {
    let ids = module.globals_in_text_order();
    // Each function's own nodes are numbered after those of the module and of the functions before it.
    let count = |&id: &usize| module.globals[id].body.map_or(Ok(0), |block| body::count_nodes(module, block));
    let counts = in_order(ids.par_iter().map(count))?;
    let after = |next: &mut u64, count| Some(std::mem::replace(next, *next + count));
    let globals: Vec<_> =
        ids.into_iter().zip(counts.into_iter().scan(module.scope.nodes.len() as u64, after)).collect();
    let nodes = (0..module.scope.nodes.len()).into_par_iter().chunks(NODES_IN_PIECE).map(|numbers| {
        piece(module, |printer| numbers.iter().try_for_each(|&number| printer.node(&module.scope, number)))
    });
    let globals = globals.par_chunks(GLOBALS_IN_PIECE).with_max_len(1).map(|globals| write_globals(module, globals));
    let (globals, nodes) = rayon::join(|| in_order(globals), || in_order(nodes));
    let (globals, local_nodes): (Vec<_>, Vec<_>) = globals?.into_iter().unzip();

    let preamble = piece(module, |printer| printer.preamble())?;
    let middle = piece(module, |printer| {
        put!(printer.text, "\n", &module.attrs.definitions[..], "\n");
        printer.named_metadata()
    })?;
    let pieces: Vec<_> =
        [preamble].into_iter().chain(globals).chain([middle]).chain(nodes?).chain(local_nodes).collect();
    let mut text = Vec::with_capacity(pieces.iter().map(Vec::len).sum());
    pieces.into_iter().for_each(|piece| text.extend(piece));
    Ok(text)
}

/// All the results, or the first refusal in their order rather than in time.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Some text outside any function.
fn piece(module: &Contents<'_>, write: impl FnOnce(&mut Printer<'_, '_>) -> Result<()>) -> Result<Vec<u8>> {
    module.budget.check()?;
    let mut text = Text::new(module.budget);
    write(&mut Printer::new(module, &Scope::default(), &mut text))?;
    text.finish()
}

/// The text of some globals, each given with the number of its first node, and the text of those nodes.
fn write_globals(module: &Contents<'_>, globals: &[(usize, u64)]) -> Result<(Vec<u8>, Vec<u8>)> {
    module.budget.check()?;
    let (mut text, mut nodes, mut body) = (Text::new(module.budget), Text::new(module.budget), Body::default());
    for &(id, first_node) in globals {
        if module.globals[id].body.is_none() {
            Printer::new(module, &Scope::default(), &mut text).global(id)?;
            continue;
        }
        body.read(module, id)?;
        body.scope.first_node = first_node;
        FunctionPrinter { out: Printer::new(module, &body.scope, &mut text), body: &body }.function(id)?;
        let mut printer = Printer::new(module, &body.scope, &mut nodes);
        (0..body.scope.nodes.len()).try_for_each(|number| printer.node(&body.scope, number))?;
    }
    Ok((text.finish()?, nodes.finish()?))
}
