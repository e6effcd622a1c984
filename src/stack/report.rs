//! Each root's bound, as text or as JSON.

use std::io::{self, Write};

use attributor_ir::GlobalId;
use petgraph::graph::NodeIndex;
use petgraph::visit::Dfs;
use serde::Serialize;

use super::depth::{self, Depth};
use super::program::{Gap, Program, node_of};
use crate::names::one_line;

const JSON_VERSION: u32 = 1;
/// How many functions a line of text names.
const SHOWN: usize = 8;

#[derive(Serialize)]
pub struct Report<'a> {
    version: u32,
    limit: Option<u64>,
    roots: Vec<Root<'a>>,
}

#[derive(Serialize)]
struct Root<'a> {
    name: &'a str,
    symbol: String,
    /// Unless it is complete, this is what the parts that are known add up to.
    bytes: u64,
    complete: bool,
    chain: Vec<Link<'a>>,
    unknowns: Vec<Unknown<'a>>,
    assumptions: Vec<String>,
}

#[derive(Serialize)]
struct Link<'a> {
    name: &'a str,
    /// What it holds while the rest of the chain runs.
    bytes: u64,
    /// What limited recursion adds here.
    recursion_bytes: u64,
    tail_call: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Unknown<'a> {
    kind: Gap,
    function: &'a str,
    place: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(program: &'a Program, roots: impl IntoIterator<Item = GlobalId>, limit: Option<u64>) -> Self {
        let depths = depth::solve(&program.graph);
        let roots = roots.into_iter().map(|root| Root::new(program, &depths, root)).collect();
        Report { version: JSON_VERSION, limit, roots }
    }

    pub fn is_within_limit(&self) -> bool {
        self.limit.is_none_or(|limit| self.roots.iter().all(|root| root.complete && root.bytes <= limit))
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for (index, root) in self.roots.iter().enumerate() {
            write!(out, "{}", if index == 0 { "" } else { "\n" })?;
            root.write_text(self.limit, out)?;
        }
        Ok(())
    }
}

impl<'a> Root<'a> {
    fn new(program: &'a Program, depths: &[Depth], root: GlobalId) -> Self {
        let (start, mut unknowns, mut assumptions) = (node_of(root), Vec::new(), Vec::new());
        let mut walk = Dfs::new(&program.graph, start);
        while let Some(index) = walk.next(&program.graph) {
            let (node, depth) = (&program.nodes[index.index()], &depths[index.index()]);
            let recursion = depth.is_recursive.then_some((Gap::Recursion, None));
            for (kind, place) in node.gaps.iter().chain(&recursion) {
                unknowns.push(Unknown {
                    kind: *kind,
                    function: &node.name,
                    place: place.as_ref().map(ToString::to_string),
                });
            }
            let limit = program.graph[index].activations.filter(|_| depth.is_limited);
            let limit = limit.map(|count| format!("is under way at most {count} times at once, by [stack.recursion]"));
            assumptions.extend(node.assumptions.iter().chain(&limit).map(|text| format!("{} {text}", node.name)));
        }
        unknowns.sort();
        unknowns.dedup();
        assumptions.sort();
        let chain = std::iter::successors(Some(start), |node| depths[node.index()].next);
        Root {
            name: &program.nodes[start.index()].name,
            symbol: program.module[root].name.to_string(),
            bytes: depths[start.index()].bytes(),
            complete: unknowns.is_empty(),
            chain: chain.map(|node| Link::new(program, depths, node)).collect(),
            unknowns,
            assumptions,
        }
    }

    fn write_text(&self, limit: Option<u64>, out: &mut dyn Write) -> io::Result<()> {
        let verdict = match limit {
            Some(limit) if self.bytes > limit => format!(", over the limit of {limit}"),
            Some(limit) if !self.complete => format!(", not proved to be within the limit of {limit}"),
            _ => String::new(),
        };
        let (name, bytes) = (one_line(self.name), self.bytes);
        writeln!(out, "{name}: {bytes} bytes{}{verdict}", if self.complete { "" } else { " and more (incomplete)" })?;
        for link in &self.chain {
            writeln!(
                out,
                "{:>10}  {}{}",
                link.bytes,
                one_line(link.name),
                if link.tail_call { " (tail call)" } else { "" }
            )?;
            if link.recursion_bytes > 0 {
                writeln!(out, "{:>10}  (recursion)", link.recursion_bytes)?;
            }
        }
        for group in self.unknowns.chunk_by(|first, second| first.kind == second.kind) {
            let name = |same: &[Unknown]| match &same[0].place {
                Some(place) => format!("{} ({place})", one_line(same[0].function)),
                None => one_line(same[0].function),
            };
            let names: Vec<_> = group.chunk_by(|first, second| first.function == second.function).map(name).collect();
            let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
            writeln!(out, "  {}: {}{rest}", describe(group[0].kind), names[..names.len().min(SHOWN)].join(", "))?;
        }
        self.assumptions.iter().try_for_each(|assumption| writeln!(out, "  assumed: {}", one_line(assumption)))
    }
}

impl<'a> Link<'a> {
    fn new(program: &'a Program, depths: &[Depth], node: NodeIndex) -> Self {
        let (depth, own) = (&depths[node.index()], program.graph[node].bytes);
        let held_during = |next| program.graph.edges_connecting(node, next).map(|edge| *edge.weight()).max();
        let bytes = depth.next.and_then(held_during).unwrap_or(own);
        let below = depth.next.map_or(0, |next| depths[next.index()].bytes());
        let recursion_bytes = depth.bytes().saturating_sub(below).saturating_sub(bytes);
        Link { name: &program.nodes[node.index()].name, bytes, recursion_bytes, tail_call: bytes < own }
    }
}

/// The kind of gap, and the setting that closes it.
fn describe(gap: Gap) -> &'static str {
    match gap {
        Gap::Recursion => "recursion, see [stack.recursion]",
        Gap::DynamicAlloca => "dynamic allocas, see [stack.dynamic]",
        Gap::IndirectCall => "unresolved indirect calls, see [stack.indirect]",
        Gap::InlineAssembly => "inline assembly, see [stack.dynamic]",
        Gap::Replaceable => "weak definitions, see --whole-program",
        Gap::Outside => "outside functions, see [stack.depth]",
    }
}
