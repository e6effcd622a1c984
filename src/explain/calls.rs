//! `attributor explain FUNCTION calls`: how each target reaches the function's indirect calls.

use std::io::{self, Write};

use attributor::Facts;
use attributor::program::pointers::{Hop, PointsTo, Route};
use attributor_ir::{GlobalId, InstId, Module};

use super::quote;
use crate::{dot, names};

pub const QUESTION: &str = "calls";

pub struct Answer<'a> {
    module: &'a Module,
    pointers: PointsTo<'a>,
    function: GlobalId,
    routes: Vec<Route>,
}

impl<'a> Answer<'a> {
    pub fn new(facts: &'a Facts<'a>, function: GlobalId) -> Self {
        let pointers = facts.program().pointers_by_caller();
        Self { module: facts.program().module(), pointers, function, routes: pointers.routes(function) }
    }

    /// Each call with its index, and its routes.
    fn calls(&self) -> impl Iterator<Item = (usize, InstId, &[Route])> {
        self.pointers.indirect_calls(self.function).enumerate().map(|(index, call)| {
            let start = self.routes.partition_point(|route| route.call < call);
            (index, call, &self.routes[start..self.routes.partition_point(|route| route.call <= call)])
        })
    }

    fn headline(&self, index: usize, call: InstId) -> Vec<String> {
        let (name, targets) =
            (names::printable(self.module, self.function), self.pointers.targets(self.function, call));
        let summary = match (targets.functions.len(), targets.is_complete) {
            _ if self.pointers.stats().has_given_up => "is unknown, since pointers were not followed".into(),
            (0, true) => "never runs, or calls null".into(),
            (1, true) => "has one target".into(),
            (count, true) => format!("has {count} targets"),
            (_, false) => "may reach foreign code, and whatever that can call".into(),
        };
        [format!("Call {index} of {name} {summary}")]
            .into_iter()
            .chain(quote(self.module, self.function, call))
            .collect()
    }

    fn title(&self, route: &Route) -> String {
        route.target.map_or("An unknown pointer".into(), |target| {
            format!("The address of {}", names::printable(self.module, target))
        })
    }

    fn describe(&self, hop: &Hop) -> Vec<String> {
        let description = names::one_line(&hop.description);
        let first = match self.module.body(hop.global) {
            Some(_) => format!("{description} (in {})", names::printable(self.module, hop.global)),
            None => description.to_string(),
        };
        [first].into_iter().chain(hop.inst.into_iter().flat_map(|inst| quote(self.module, hop.global, inst))).collect()
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.calls().next().is_none() {
            return writeln!(out, "{} makes no indirect call", names::printable(self.module, self.function));
        }
        for (index, call, routes) in self.calls() {
            writeln!(out, "{}{}", if index > 0 { "\n" } else { "" }, self.headline(index, call).join("\n  "))?;
            for route in routes {
                writeln!(out, "\n  {}", self.title(route))?;
                for (number, hop) in (1..).zip(&route.hops) {
                    writeln!(out, "{number:>5}. {}", self.describe(hop).join("\n         "))?;
                }
            }
        }
        Ok(())
    }

    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "digraph explanation {{\n  node [shape=box];")?;
        for (index, call, routes) in self.calls() {
            writeln!(out, "  c{index} [label={}, style=bold];", dot::label(self.headline(index, call)))?;
            for (number, route) in routes.iter().enumerate() {
                let mut previous = format!("c{index}");
                let labels =
                    [vec![self.title(route)]].into_iter().chain(route.hops.iter().map(|hop| self.describe(hop)));
                for (step, label) in labels.enumerate() {
                    let node = format!("c{index}_{number}_{step}");
                    writeln!(out, "  {node} [label={}];\n  {previous} -> {node};", dot::label(label))?;
                    previous = node;
                }
            }
        }
        writeln!(out, "}}")
    }
}
