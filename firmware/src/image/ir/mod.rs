//! Narrows an image's calls through pointers by its IR.
//!
//! The IR need not be what was compiled: it may be of other flags or another compiler, of only some files, or stale.
//! So the image decides what the rest of the program can see of it (`evidence`), an address that the IR does not
//! explain may be held by any pointer, and a call that may have been inlined on either side counts on both (`narrow`).

mod evidence;
mod initializer;
mod matching;
mod narrow;
mod tasks;

use attributor::Config;
use attributor_ir::{Global, Linkage, Module};

use self::evidence::Evidence;
use self::matching::{Matching, Sources, Symbols};
use super::Image;
use super::build::Builder;
use super::elf::Binding;
use super::kernel::Kernel;
use super::tasks::Tasks;
use crate::stack::Scopes;

/// Completes `tasks` and narrows the calls in `builder`, or else says why the IR cannot be used.
pub fn apply<'k>(
    builder: &mut Builder<'_>,
    tasks: &mut Tasks<'k>,
    modules: Vec<Module>,
    roots: &[String],
    kernels: &'k [Kernel],
) -> Result<(), String> {
    let image = builder.image;
    let (sources, symbols) = (Sources::of(&modules), Symbols::new(image.code));
    let whole = link(modules, image, &symbols)?;
    let evidence = Evidence::gather(image, &whole, &Matching::new(image, &whole, &sources), builder, roots)?;

    let module = &whole.internalize(&evidence.entry_points).map_err(|error| error.to_string())?;
    let facts = attributor::infer(module, &Config::default().about_source().only([]));
    let pointers = facts.program().pointers_by_caller();
    let matching = Matching::new(image, module, &sources);
    narrow::narrow(builder, module, &matching, &evidence, pointers, &Scopes::new(module, pointers))?;
    tasks::add(tasks, facts.program(), &matching, &evidence, kernels);
    Ok(())
}

/// One module, without the weak definitions that the linker has passed over.
fn link(modules: Vec<Module>, image: &Image<'_>, symbols: &Symbols<'_>) -> Result<Module, String> {
    let is_arm = |triple: &&str| triple.is_empty() || triple.starts_with("arm") || triple.starts_with("thumb");
    if let Some(triple) = modules.iter().filter_map(Module::triple).find(|it| !is_arm(it) || it.starts_with("arm64")) {
        return Err(format!("it is for {triple}"));
    }
    let is_replaced = |global: &Global| {
        let is_strong = |symbol: usize| image.code.elf.symbols[symbol].binding == Binding::Global;
        matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce)
            && symbols.public(&global.name.to_string()).is_some_and(is_strong)
    };
    Module::link(modules).and_then(|module| module.withdraw(is_replaced)).map_err(|error| error.to_string())
}
