//! Turns listings and the module's data into an ELF object or into GNU assembly.
//!
//! [`assemble`] lays out one function, on any thread, and [`write`] puts the file together. Both formats are made from
//! the same layouts, data and unwind tables, so they describe the same program.

mod assembler;
mod assembly;
mod attributes;
mod chunk;
mod data;
mod debug;
mod function;
mod hidden;
mod names;
mod object;
#[cfg(test)]
mod tests;
mod text;
mod unwind;

use attributor_ir::{Attr, GlobalId, Module};

use self::data::Data;
use self::function::{Layout, MachineCode};
use self::text::Text;
use self::unwind::Entry;
use crate::debug::{Described, Pending};
use crate::mir::{Listing, Op, Reach, Routine, Symbol};
use crate::plan::Plan;
use crate::plan::sections::SectionId;
use crate::target::{Relocation, has_feature};
use crate::{Error, Format};

/// A function's type signature is padded to its alignment, which must therefore be modest.
const LARGEST_SIGNED_ALIGNMENT: u64 = 1 << 16;

/// How the file is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// An object, written by us.
    Direct,
    Assembly,
    /// An object, written by an assembler because the code holds assembly.
    Assembler,
}

impl Route {
    pub fn of<'a>(plan: &Plan, mut listings: impl Iterator<Item = &'a Listing>) -> Route {
        let has_assembly = |listing: &Listing| {
            !listing.asm.is_empty() && listing.code.iter().any(|inst| matches!(inst.op, Op::Asm(_)))
        };
        match plan.options.format {
            Format::Assembly => Route::Assembly,
            Format::Object if !plan.module.asm().trim_ascii().is_empty() || listings.any(has_assembly) => {
                Route::Assembler
            }
            Format::Object => Route::Direct,
        }
    }
}

/// A finished function, in the form that the file will be made from.
pub struct Assembled {
    routine: Routine,
    /// Whether it is to follow all code that needs whole words, and so leave no gaps between that.
    goes_last: bool,
    size: u64,
    body: Body,
    described: Option<Described>,
}

enum Body {
    Binary(Binary),
    Text(Text),
}

/// A routine's code, and where it goes.
struct Placed<Code> {
    routine: Routine,
    section: SectionId,
    code: Code,
}

struct Binary {
    align: u64,
    /// What lies just before the entry.
    prefix: Vec<u8>,
    code: MachineCode,
    unwind: Entry,
}

impl Assembled {
    /// The bytes of code and literals. For inline assembly this is an estimate.
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// Places the branches and literals of `listing`, and encodes or prints it.
pub fn assemble(plan: &Plan, route: Route, listing: Listing, known: Option<Pending>) -> Result<Assembled, Error> {
    let Plan { module, target, sections, .. } = plan;
    let (function, routine) = (listing.function, listing.routine());
    let global = &module[function];
    let located = |error: Error| error.within(global);
    if global.as_function().is_some_and(|function| function.prefix.is_some() || function.prologue.is_some()) {
        return Err(located(Error::new("prefix and prologue data are not supported")));
    }
    let wants_long_calls =
        global.as_function().is_some_and(|header| has_feature(&module[module[header.attrs].function], "+long-calls"));
    let long_calls = |callee| match callee {
        _ if !wants_long_calls => None,
        Symbol::Global(callee) if sections.resolves_branch(function, callee) => None,
        _ if target.relocation == Relocation::Static => Some(Reach::Absolute),
        _ => Some(Reach::Got),
    };
    let known = known.map(|known| (known, listing.code.clone()));
    let layout = Layout::of(listing, target, &long_calls).map_err(located)?;
    let described = known.map(|(known, code)| known.place(&code, &layout.listing, &layout.extent()));
    let asked = global.align.filter(|_| routine.fragment.is_none());
    let align = asked.map_or(1, |align| align.bytes()).max(layout.alignment().into());
    let prefix = if routine.fragment.is_none() { type_signature(module, function, align) } else { Vec::new() };
    if !prefix.is_empty() && align > LARGEST_SIGNED_ALIGNMENT {
        return Err(located(Error::new("-fsanitize=function is not supported with so large an alignment")));
    }
    let body = if route == Route::Direct {
        Body::Binary(Binary { align, prefix, code: layout.machine_code(), unwind: Entry::of(&layout) })
    } else {
        Body::Text(assembly::function(module, target, sections, &layout, align, &prefix, described.as_ref()))
    };
    let is_minimal = global.as_function().is_some_and(|it| module[module[it.attrs].function].has(Attr::MinSize));
    let goes_last = is_minimal && align < 4 && global.section.is_none();
    Ok(Assembled { routine, goes_last, size: layout.known_size(), body, described })
}

/// The words that `-fsanitize=function` looks for just before the entry of `function`, padded to keep its `align`.
fn type_signature(module: &Module, function: GlobalId, align: u64) -> Vec<u8> {
    let words = module.function_metadata(function, "func_sanitize").into_iter().flat_map(|node| node.operands());
    let bytes: Vec<u8> = words.filter_map(|word| word.as_int()).flat_map(|word| (word as u32).to_le_bytes()).collect();
    let padding = (bytes.len() as u64).next_multiple_of(align.min(LARGEST_SIGNED_ALIGNMENT)) as usize - bytes.len();
    [vec![0; padding], bytes].concat()
}

/// The whole file. `functions` may come in any order, and may leave out those that nothing refers to.
pub fn write(plan: &Plan, route: Route, mut functions: Vec<Assembled>) -> Result<Vec<u8>, Error> {
    let Plan { module, target, sections, .. } = plan;
    functions.sort_unstable_by_key(|assembled| (assembled.goes_last, assembled.routine));
    let mut data = Data::of(module, target, sections)?;
    let (mut binaries, mut texts) = (Vec::new(), Vec::new());
    if plan.writes_dwarf {
        let described: Vec<_> = functions.iter_mut().filter_map(|function| function.described.take()).collect();
        data.dwarf = Some(crate::debug::write(plan, &described, route == Route::Direct)?);
    }
    for Assembled { routine, body, .. } in functions {
        let section = sections.of_routine(module, routine, &mut data.sections);
        match body {
            Body::Binary(code) => binaries.push(Placed { routine, section, code }),
            Body::Text(code) => texts.push(Placed { routine, section, code }),
        }
    }
    match route {
        Route::Direct => object::write(module, target, sections, &binaries, &data),
        Route::Assembly => Ok(assembly::write(module, target, &texts, &data)?.bytes),
        Route::Assembler => {
            let source = assembly::write(module, target, &texts, &data)?;
            let mut object = assembler::run(module, plan.options.assembler.as_deref(), &source)?;
            hidden::restore_local_names(module, &mut object);
            Ok(object)
        }
    }
}
