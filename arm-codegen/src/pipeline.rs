//! The pipeline, from a module to a file: plan, select, solve the masks, finish each function, outline, encode and write.

use std::cmp::Reverse;

use attributor::Facts;
use attributor_ir::{GlobalId, IdVec, Module};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::emit::{self, Route};
use crate::error::Result;
use crate::ipra::{self, Draft, Wanted};
use crate::mir::{FragmentId, Listing, RegSet, Routine};
use crate::plan::Plan;
use crate::stages::{self, Finished};
use crate::{Error, Format, Options, debug, outline, verify};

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

/// As [`compile`], with facts that the caller has already inferred about the module, and so without inferring any.
///
/// Code gains from `returned`, `nounwind`, `noreturn` and `memory`, and is right with whichever the facts lack.
///
/// ```
/// use attributor_arm::{Options, compile, compile_with_facts};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define i32 @same(i32 %x) { ret i32 %x }"#,
/// )?;
/// let (facts, options) = (attributor::infer(&module, &attributor::Config::default()), Options::default());
/// assert_eq!(compile_with_facts(&facts, &options)?, compile(&module, &options)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile_with_facts(facts: &Facts, options: &Options) -> Result<Vec<u8>, Error> {
    with_plan(facts.program().module(), options, Some(facts), write_file)
}

fn write_file(plan: &mut Plan) -> Result<Vec<u8>> {
    plan.writes_dwarf = debug::is_wanted(plan.module);
    let plan = &*plan;
    let has_comments = plan.options.format == Format::Assembly;
    let mut code = generate(plan, if has_comments { Wanted::All } else { Wanted::Used })?;
    let fragments = IdVec::from(code.outline(plan)?);
    let mut frames = code.frame_rules(plan, &fragments);
    let encode = |(mut listing, known): (Listing, _)| {
        if has_comments && listing.fragment.is_none() {
            listing.notes = notes(plan, listing.function, code.masks[listing.function]);
        }
        emit::assemble(plan, code.route, listing, known)
    };
    let functions = code.functions.into_iter().map(|function| (function.listing, function.description));
    let with_frame = |(listing, description): (Listing, _)| {
        let frame = frames.remove(&listing.routine());
        (listing, plan.writes_dwarf.then_some(debug::Pending { description, frame }))
    };
    let listings = functions.chain(fragments.into_values().into_iter().map(|it| (it, None))).map(with_frame).collect();
    emit::write(plan, code.route, largest_first(listings, |(listing, _)| listing.code.len(), encode)?)
}

/// Every step between the plan and outlining.
pub fn generate(plan: &Plan, wanted: Wanted) -> Result<Code> {
    let drafts = select_all(plan)?;
    let masks = ipra::solve(plan, &drafts, wanted);
    let functions = largest_first(drafts, Draft::size, |draft| draft.finish(plan, &|callee| masks[callee]))?;
    let route = Route::of(plan, functions.iter().map(|function| &function.listing));
    Ok(Code { functions, masks, route })
}

/// The code of a whole module, before it is encoded.
pub struct Code {
    /// In the module's order.
    pub functions: Vec<Finished>,
    pub masks: IdVec<GlobalId, RegSet>,
    pub route: Route,
}

impl Code {
    /// Moves what the functions repeat into fragments, and returns those. That is the last change, so the check follows.
    pub fn outline(&mut self, plan: &Plan) -> Result<Vec<Listing>> {
        let fragments = outline::outline(plan, &mut self.functions, &self.masks);
        if plan.options.verify {
            self.verify(plan, &fragments)?;
        }
        Ok(fragments.into_values())
    }

    fn frame_rules(
        &self,
        plan: &Plan,
        fragments: &IdVec<FragmentId, Listing>,
    ) -> FxHashMap<Routine, debug::FrameRules> {
        let functions: Vec<_> = self.functions.iter().map(|function| (&function.listing, &function.frame)).collect();
        if plan.writes_dwarf {
            debug::frame_rules(plan, &functions, &self.masks, fragments)
        } else {
            FxHashMap::default()
        }
    }

    fn verify(&self, plan: &Plan, fragments: &IdVec<FragmentId, Listing>) -> Result<()> {
        let fault = |Finished { listing, frame, .. }: &Finished| {
            let error = verify::check_promises(plan, listing, frame.kind, &self.masks, fragments).err()?;
            Some(error.within(&plan.module[listing.function]))
        };
        self.functions.par_iter().find_map_first(fault).map_or(Ok(()), Err)
    }
}

fn select_all(plan: &Plan) -> Result<Vec<Draft>> {
    let size = |&id: &GlobalId| plan.module.body(id).map_or(0, |body| body.insts().len());
    let select = |id| Ok(stages::select(plan, id)?.map(|selected| Draft::new(plan, selected)));
    let drafts = largest_first(plan.module.globals().filter(|id| size(id) > 0).collect(), size, select)?;
    Ok(drafts.into_iter().flatten().collect())
}

/// Does `work` on a new plan, and gives any error its line in the source.
pub fn with_plan<T>(
    module: &Module,
    options: &Options,
    facts: Option<&Facts>,
    work: impl FnOnce(&mut Plan) -> Result<T>,
) -> Result<T> {
    if let Some(clash) = module.assembly_clash() {
        return Err(Error::new(clash));
    }
    Plan::new(module, options, facts)
        .and_then(|mut plan| work(&mut plan))
        .map_err(|error| error.with_source_line(module))
}

/// Maps `items` in parallel, so that no thread is left with a large one at the end. The results keep their order, and
/// the error is that of the first item to have one.
pub fn largest_first<T: Send, U: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut items: Vec<_> = items.into_iter().enumerate().collect();
    items.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let mut results: Vec<_> = items.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_by_cached_key(|&(index, _)| index);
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
