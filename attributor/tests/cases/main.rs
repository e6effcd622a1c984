//! Runs the modules in this folder. Each says what must and must not be inferred, in lines such as
//!
//! ```text
//! ; has: @function arg0 align=4
//! ; lacks: @function fn nounwind
//! ```
//!
//! The facts are read from the module that is written, so the writer is tested too. A `lacks` must hold under any limit.

mod rewrites;

use std::fs;
use std::path::Path;

use attributor::engine::{Options, Schedule};
use attributor::{Config, Fact, infer};
use attributor_ir::{Attr, AttrPosition, AttrSet, Captures, MemoryEffects, MemoryLocation, ModRef, Module};

fn annotated(text: &str, options: Options) -> Module {
    let module = Module::parse(text).unwrap();
    let mut written = Vec::new();
    let facts = infer(&module, &Config::default().options(options));
    assert_eq!(facts.solution().non_monotone_facts(), [], "in\n{text}");
    module.write(&facts.edits(), &mut written).unwrap();
    Module::parse(written).unwrap()
}

fn holds(module: &Module, function: &str, position: &str, fact: &str) -> bool {
    let function = module.global_named(&function[1..]).expect("the function exists");
    let list = &module[module[function].as_function().unwrap().attrs];
    let position = match position {
        "fn" => AttrPosition::Function,
        "ret" => AttrPosition::Return,
        param => AttrPosition::Param(param.strip_prefix("arg").unwrap().parse().unwrap()),
    };
    let whole = &module[list.function];
    match position {
        AttrPosition::Function => says(whole, fact),
        AttrPosition::Return => says(&module[list.ret], fact),
        AttrPosition::Param(index) => {
            let implied_by = [("noread", "reads-nothing"), ("nowrite", "writes-nothing"), ("nofree", "nofree")];
            says(&module[list.param(index as usize)], fact)
                || implied_by.iter().any(|&(own, wider)| own == fact && says(whole, wider))
        }
    }
}

fn says(attrs: &AttrSet, fact: &str) -> bool {
    let memory = attrs.memory.unwrap_or(MemoryEffects::ALL);
    let (name, amount) = fact.split_once('=').unwrap_or((fact, "1"));
    match name {
        "reads-nothing" => !memory.anywhere().contains(ModRef::READ),
        "writes-nothing" => !memory.anywhere().contains(ModRef::WRITE),
        "argmem-only" => memory.with(MemoryLocation::Argument, ModRef::empty()) == MemoryEffects::NONE,
        "noread" => attrs.has(Attr::ReadNone) || attrs.has(Attr::WriteOnly),
        "nowrite" => attrs.has(Attr::ReadNone) || attrs.has(Attr::ReadOnly),
        "nocapture" => attrs.captures == Some(Captures::NONE),
        "captures" => attrs
            .captures
            .is_some_and(|captures| captures.to_string().replace(' ', "") == format!("captures({amount})")),
        "align" => attrs.align.is_some_and(|align| align.bytes() >= amount.parse().unwrap()),
        "dereferenceable" => attrs.dereferenceable >= amount.parse().unwrap(),
        "nofpclass" if name == fact => !attrs.nofpclass.is_empty(),
        "nofpclass" => attrs.nofpclass.to_string() == amount.replace(',', " "),
        "initializes" if name == fact => attrs.has(Attr::Initializes),
        "initializes" => attrs.initializes.to_string().replace(' ', "") == amount,
        "range" if name == fact => attrs.range.is_some(),
        "range" => attrs.range.is_some_and(|range| {
            Fact::Range(range).to_string().ends_with(&format!(" {})", amount.replace("..", ", ")))
        }),
        _ => {
            use Attr::*;
            let flags =
                [NoUnwind, NoReturn, NoRecurse, NoSync, NoFree, WillReturn, Returned, NonNull, NoUndef, NoAlias];
            attrs.has(
                flags.into_iter().find(|flag| flag.keyword() == name).unwrap_or_else(|| panic!("unknown fact {name}")),
            )
        }
    }
}

/// The lines of the case that the inferred facts contradict.
fn failures(path: &Path) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let expectations = text.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [";", verb @ ("has:" | "lacks:"), function, position, fact] => Some((verb == "has:", function, position, fact)),
        _ => None,
    });
    let expectations: Vec<_> = expectations.collect();
    assert!(!expectations.is_empty(), "{} expects nothing", path.display());

    let converging = [Schedule::Scc, Schedule::Module].map(|schedule| (Options::default().schedule(schedule), true));
    let limited =
        (0..3).flat_map(|limit| [Options::default().max_iterations(limit), Options::default().max_sweeps(limit)]);
    let mut failures = Vec::new();
    for (options, converges) in converging.into_iter().chain(limited.map(|options| (options, false))) {
        let module = annotated(&text, options);
        for &(is_expected, function, position, fact) in &expectations {
            if holds(&module, function, position, fact) != is_expected && (converges || !is_expected) {
                let verdict = if is_expected { "missed" } else { "UNSOUND" };
                failures.push(format!("{}: {verdict}: {function} {position} {fact} with {options:?}", path.display()));
            }
        }
    }
    failures
}

#[test]
fn every_case_gets_the_facts_that_it_expects() {
    let paths =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "ll")).collect();
    let failures: Vec<_> = cases.iter().flat_map(|path| failures(path)).collect();
    assert!(!cases.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}
