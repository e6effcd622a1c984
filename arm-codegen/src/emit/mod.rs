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
use crate::mir::Listing;
use crate::target::Target;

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
    let layout = Layout::of(listing, target).map_err(located)?;
    let align = global.align.map_or(1, |align| align.bytes()).max(layout.alignment().into());
    let body = if sections.route() == Route::Direct {
        Body::Binary(Binary { align, code: layout.machine_code(), unwind: Entry::of(&layout) })
    } else {
        Body::Text(assembly::function(module, target, sections, &layout, align))
    };
    Ok(Assembled { function, size: layout.known_size(), body })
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
            assembler::run(module, sections.options().assembler.as_deref(), &source)
        }
    }
}
