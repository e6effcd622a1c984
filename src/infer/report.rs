//! The new facts as text or JSON, and the call graph for Graphviz.

use std::io::{self, Write};

use attributor::engine::Program;
use attributor::{Fact, Facts, Gain};
use attributor_ir::{AttrPosition, GlobalId, Id};
use serde::Serialize;

use super::Filter;
use crate::{dot, names};

const JSON_VERSION: u32 = 1;

fn position_name(position: AttrPosition) -> String {
    match position {
        AttrPosition::Function => "fn".into(),
        AttrPosition::Return => "ret".into(),
        AttrPosition::Param(index) => format!("arg{index}"),
    }
}

/// The functions that gain anything, in the order of the module.
fn gains<'f>(facts: &'f Facts<'_>, is_reported: Filter) -> impl Iterator<Item = (GlobalId, Vec<Gain>)> + 'f {
    let module = facts.program().module();
    let all =
        module.globals().filter(move |&it| is_reported(module, it)).map(|function| (function, facts.gains(function)));
    all.filter(|(_, gains)| !gains.is_empty())
}

pub fn write_text(facts: &Facts<'_>, is_reported: Filter, out: &mut dyn Write) -> io::Result<()> {
    for (function, gains) in gains(facts, is_reported) {
        writeln!(out, "{}", names::printable(facts.program().module(), function))?;
        for same_position in gains.chunk_by(|first, second| first.position == second.position) {
            write!(out, "  {:<5}", position_name(same_position[0].position))?;
            same_position.iter().try_for_each(|gain| write!(out, " {}", gain.fact))?;
            writeln!(out)?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Report {
    version: u32,
    converged: bool,
    functions: Vec<FunctionReport>,
    indirect_calls: Vec<IndirectCall>,
}

#[derive(Serialize)]
struct IndirectCall {
    function: String,
    index: usize,
    complete: bool,
    targets: Vec<String>,
}

fn indirect_calls(facts: &Facts<'_>, is_reported: Filter) -> Vec<IndirectCall> {
    let (module, pointers) = (facts.program().module(), facts.program().quick_pointers());
    let symbol = |global: GlobalId| module[global].name.to_string();
    let mut calls = Vec::new();
    for function in module.globals().filter(|&function| is_reported(module, function)) {
        calls.extend(pointers.indirect_calls(function).enumerate().map(|(index, call)| {
            let found = pointers.targets(function, call);
            let targets = found.functions.into_iter().map(symbol).collect();
            IndirectCall { function: symbol(function), index, complete: found.is_complete, targets }
        }));
    }
    calls
}

#[derive(Serialize)]
struct FunctionReport {
    name: String,
    demangled: String,
    facts: Vec<FactReport>,
}

#[derive(Serialize)]
struct FactReport {
    position: String,
    attribute: &'static str,
    text: String,
}

pub fn write_json(facts: &Facts<'_>, is_reported: Filter, out: &mut dyn Write) -> io::Result<()> {
    let module = facts.program().module();
    let fact = |Gain { position, kind, fact, .. }| {
        let attribute = if let Fact::Flag(attr) = fact { attr.keyword() } else { kind.name() };
        FactReport { position: position_name(position), attribute, text: fact.to_string() }
    };
    let function = |(function, gains): (GlobalId, Vec<Gain>)| FunctionReport {
        name: module[function].name.to_string(),
        demangled: names::display(module, function),
        facts: gains.into_iter().map(fact).collect(),
    };
    let functions = gains(facts, is_reported).map(function).collect();
    let (converged, indirect_calls) = (facts.solution().has_converged(), indirect_calls(facts, is_reported));
    let report = Report { version: JSON_VERSION, converged, functions, indirect_calls };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

/// Each cycle of calls is a cluster. Declarations are dashed, and intrinsics are left out.
pub fn write_dot(facts: &Facts<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (ir, module) = (facts.program(), facts.program().module());
    let is_shown = |&global: &GlobalId| module[global].as_function().is_some() && !module[global].is_intrinsic();
    writeln!(out, "digraph calls {{\n  node [shape=box];")?;
    for (number, units) in facts.solution().components().iter().enumerate() {
        let is_cycle = units.len() > 1 || ir.callees(units[0]).any(|callee| callee == units[0]);
        if is_cycle {
            writeln!(out, "  subgraph cluster_{number} {{\n    style=rounded;")?;
        }
        for function in units.iter().map(|&unit| GlobalId::from(unit)).filter(is_shown) {
            let own = facts.gains(function).into_iter().filter(|gain| gain.position == AttrPosition::Function);
            let own: Vec<_> = own.map(|gain| gain.fact.to_string()).collect();
            let label =
                dot::label([names::display(module, function), own.join(" ")].iter().filter(|line| !line.is_empty()));
            let style = if module.body(function).is_none() { ", style=dashed" } else { "" };
            writeln!(out, "  {}f{} [label={label}{style}];", if is_cycle { "  " } else { "" }, function.index())?;
        }
        if is_cycle {
            writeln!(out, "  }}")?;
        }
    }
    for caller in module.globals() {
        let mut callees: Vec<_> = ir.callees(caller.into()).map(GlobalId::from).filter(is_shown).collect();
        callees.sort_unstable();
        callees.dedup();
        callees.iter().try_for_each(|callee| writeln!(out, "  f{} -> f{};", caller.index(), callee.index()))?;
    }
    writeln!(out, "}}")
}
