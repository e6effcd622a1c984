//! The pipeline, from a module to a file.

use std::cmp::Reverse;

use attributor::Facts;
use attributor_ir::{AsmReader, GlobalId, Id, IdVec, Module};
use rayon::prelude::*;

use crate::emit::{self, Route};
use crate::error::Result;
use crate::ipra::{self, Draft, Wanted};
use crate::mir::RegSet;
use crate::plan::Plan;
use crate::stages::{self, Finished};
use crate::{Error, Footprint, Format, Options};

/// Compiles `module` to an ELF object or to assembly, in the caller's rayon pool.
///
/// ```
/// use attributor_arm::{Format, Options, compile};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define i32 @twice(i32 %x) { %y = shl i32 %x, 1 ret i32 %y }"#,
/// )?;
/// let assembly = compile(&module, &Options::default().format(Format::Assembly))?;
/// assert!(String::from_utf8(assembly)?.contains("lsls"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    with_plan(module, options, None, write_file)
}

/// The room that each function needs in the code that [`compile`] makes with the same options.
///
/// ```
/// use attributor_arm::{Options, measure};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define void @nothing() { ret void }"#,
/// )?;
/// let footprints = measure(&module, &Options::default())?;
/// assert_eq!((footprints[0].code_bytes, footprints[0].frame_bytes), (2, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measure(module: &Module, options: &Options) -> Result<Vec<Footprint>, Error> {
    with_plan(module, options, None, |plan| {
        let Code { functions, .. } = generate(plan, Wanted::Used)?;
        let route = Route::of(plan, functions.iter().map(|function| &function.listing));
        let assembly = AsmReader::new(module, "arm");
        largest_first(functions, Finished::size, |Finished { listing, frame, .. }| {
            let footprint = Footprint::of(&listing, &frame, &assembly);
            Ok(Footprint { code_bytes: emit::assemble(plan, route, listing)?.size(), ..footprint })
        })
    })
}

/// The final code of a whole module, before it is encoded.
struct Code {
    /// In the module's order.
    functions: Vec<Finished>,
    masks: IdVec<GlobalId, RegSet>,
}

fn write_file(plan: &Plan) -> Result<Vec<u8>> {
    let has_comments = plan.options.format == Format::Assembly;
    let Code { mut functions, masks } = generate(plan, if has_comments { Wanted::All } else { Wanted::Used })?;

    // Here the whole module's code is in one place, and can still change.
    let route = Route::of(plan, functions.iter().map(|function| &function.listing));
    for Finished { listing, .. } in functions.iter_mut().filter(|_| has_comments) {
        listing.notes = notes(plan, listing.function, masks[listing.function]);
    }

    let encoded = largest_first(functions, Finished::size, |function| emit::assemble(plan, route, function.listing))?;
    emit::write(plan, route, encoded)
}

fn generate(plan: &Plan, wanted: Wanted) -> Result<Code> {
    let drafts = select_all(plan)?;
    let masks = ipra::solve(plan, &drafts, wanted);
    let functions = largest_first(
        drafts,
        |draft| draft.size,
        |draft| {
            let global = &plan.module[draft.function];
            draft.finish(plan, &|callee| masks[callee]).map_err(|error| error.within(global))
        },
    )?;
    Ok(Code { functions, masks })
}

fn select_all(plan: &Plan) -> Result<Vec<Draft>> {
    let select =
        |index| stages::select(plan, GlobalId::new(index)).map(|selected| selected.map(Draft::new)).transpose();
    let drafts: Vec<Result<Draft>> = (0..plan.module.globals().len()).into_par_iter().filter_map(select).collect();
    drafts.into_iter().collect()
}

fn with_plan<T>(
    module: &Module,
    options: &Options,
    facts: Option<&Facts>,
    work: impl FnOnce(&Plan) -> Result<T>,
) -> Result<T> {
    Plan::new(module, options, facts).and_then(|plan| work(&plan)).map_err(|error| error.with_source_line(module))
}

/// Maps `items` in parallel, so that no thread is left with a large one at the end. The results keep their order, and
/// the error is that of the first item to have one.
fn largest_first<T: Send, U: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut items: Vec<_> = items.into_iter().enumerate().collect();
    items.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let mut results: Vec<_> = items.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The comment above a function in assembly.
fn notes(plan: &Plan, function: GlobalId, mask: RegSet) -> Vec<String> {
    let interface = &plan.interfaces[function];
    let facts = [
        interface.is_nounwind.then(|| "nounwind".to_owned()),
        interface.is_noreturn.then(|| "noreturn".to_owned()),
        interface.returned.map(|position| format!("arg{position}:returned")),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    vec![
        format!("facts: {}", if facts.is_empty() { "none".to_owned() } else { facts.join(" ") }),
        format!("clobbers: {mask}"),
    ]
}
