//! Turns listings and the module's data into an ELF object or into GNU assembly.
//!
//! [`Sections::plan`] runs before selection and says where each function will lie. [`assemble`] then lays out one
//! function, on any thread, and [`write`] puts the file together. Both formats are made from the same layouts, data
//! and unwind tables, so they describe the same program.

mod assembler;
mod assembly;
mod attributes;
mod chunk;
mod data;
mod encode;
mod function;
mod hidden;
mod names;
mod object;
mod sections;
#[cfg(test)]
mod tests;
mod text;
mod unwind;

use attributor_ir::{GlobalId, Module};
pub use names::symbol as symbol_name;
pub use sections::Sections;

use self::data::Data;
use self::function::{Layout, MachineCode};
use self::sections::Route;
use self::text::Text;
use self::unwind::Entry;
use crate::Error;
use crate::mir::{Listing, Reach, Symbol};
use crate::target::{Relocation, Target, has_feature};

/// A function's type signature is padded to its alignment, which must therefore be modest.
const LARGEST_SIGNED_ALIGNMENT: u64 = 1 << 16;

/// A finished function, in the form that the file will be made from.
pub struct Assembled {
    function: GlobalId,
    size: u64,
    body: Body,
}

enum Body {
    Binary(Binary),
    Text(Text),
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
pub fn assemble(module: &Module, target: &Target, sections: &Sections, listing: Listing) -> Result<Assembled, Error> {
    let function = listing.function;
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
    let layout = Layout::of(listing, target, &long_calls).map_err(located)?;
    let align = global.align.map_or(1, |align| align.bytes()).max(layout.alignment().into());
    let prefix = type_signature(module, function, align);
    if !prefix.is_empty() && align > LARGEST_SIGNED_ALIGNMENT {
        return Err(located(Error::new("-fsanitize=function is not supported with so large an alignment")));
    }
    let body = if sections.route() == Route::Direct {
        Body::Binary(Binary { align, prefix, code: layout.machine_code(), unwind: Entry::of(&layout) })
    } else {
        Body::Text(assembly::function(module, target, sections, &layout, align, &prefix))
    };
    Ok(Assembled { function, size: layout.known_size(), body })
}

/// The words that `-fsanitize=function` looks for just before the entry of `function`, padded to keep its `align`.
fn type_signature(module: &Module, function: GlobalId, align: u64) -> Vec<u8> {
    let words = module.function_metadata(function, "func_sanitize").into_iter().flat_map(|node| node.operands());
    let bytes: Vec<u8> = words.filter_map(|word| word.as_int()).flat_map(|word| (word as u32).to_le_bytes()).collect();
    let padding = (bytes.len() as u64).next_multiple_of(align.min(LARGEST_SIGNED_ALIGNMENT)) as usize - bytes.len();
    [vec![0; padding], bytes].concat()
}

/// The whole file. `functions` may come in any order, and may leave out those that nothing refers to.
pub fn write(
    module: &Module,
    target: &Target,
    sections: &Sections,
    mut functions: Vec<Assembled>,
) -> Result<Vec<u8>, Error> {
    functions.sort_unstable_by_key(|assembled| assembled.function);
    let data = Data::of(module, target, sections)?;
    let (mut binaries, mut texts) = (Vec::new(), Vec::new());
    for Assembled { function, body, .. } in functions {
        match body {
            Body::Binary(binary) => binaries.push((function, binary)),
            Body::Text(text) => texts.push((function, text)),
        }
    }
    match sections.route() {
        Route::Direct => object::write(module, target, sections, &binaries, &data),
        Route::Assembly => Ok(assembly::write(module, target, sections, &texts, &data)?.bytes),
        Route::Assembler => {
            let source = assembly::write(module, target, sections, &texts, &data)?;
            let mut object = assembler::run(module, sections.options().assembler.as_deref(), &source)?;
            hidden::restore_local_names(module, &mut object);
            Ok(object)
        }
    }
}
