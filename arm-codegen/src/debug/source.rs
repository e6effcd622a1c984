//! The tree of a function's scopes, inlined calls included, and the place of each IR instruction in it.

use attributor_ir::{BlockId, Body, DebugLocation, IdVec, InstId, Module, Node, SourceOffset, define_id};
use rustc_hash::FxHashMap;

use super::{LONGEST_CHAIN, child, number};

define_id! {
    /// The function, a block or an inlined call. It comes after the scope that it lies in.
    pub struct ScopeId;
}

impl ScopeId {
    pub const FUNCTION: ScopeId = ScopeId(0);
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Line {
    /// The `DIFile`.
    pub file: Option<SourceOffset>,
    /// 0 stands for no line in particular.
    pub number: u32,
    pub column: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub scope: ScopeId,
    pub line: Line,
    /// Whether the code only sets up the function.
    pub is_prologue: bool,
}

pub struct Scope {
    pub node: SourceOffset,
    pub parent: Option<ScopeId>,
    pub start: Line,
    /// Where the call is, if the scope is an inlined one.
    pub call: Option<Line>,
    depth: usize,
}

/// A scope's node, and the call through which it was inlined.
type Instance<'m> = (Node<'m>, Option<DebugLocation<'m>>);

pub struct Source<'m> {
    pub module: &'m Module,
    pub body: &'m Body,
    pub scopes: IdVec<ScopeId, Scope>,
    /// The function and each inlined call.
    pub subprograms: Vec<Instance<'m>>,
    /// With the file that the scope's lines are in.
    known_scopes: FxHashMap<Instance<'m>, Option<(ScopeId, Option<SourceOffset>)>>,
    known_places: FxHashMap<DebugLocation<'m>, Option<Place>>,
}

impl<'m> Source<'m> {
    pub fn new(module: &'m Module, body: &'m Body, subprogram: Node<'m>) -> Source<'m> {
        let start = start_of(subprogram);
        Source {
            module,
            body,
            scopes: vec![Scope { node: subprogram.offset(), parent: None, start, call: None, depth: 0 }].into(),
            subprograms: vec![(subprogram, None)],
            known_scopes: [((subprogram, None), Some((ScopeId::FUNCTION, start.file)))].into_iter().collect(),
            known_places: FxHashMap::default(),
        }
    }

    pub fn prologue(&self) -> Place {
        Place { scope: ScopeId::FUNCTION, line: self.scopes[ScopeId::FUNCTION].start, is_prologue: true }
    }

    pub fn nowhere(&self) -> Place {
        let place = self.prologue();
        Place { line: Line { number: 0, ..place.line }, is_prologue: false, ..place }
    }

    /// An instruction without a place gets that of a neighbour in its block.
    pub fn places(&mut self) -> IdVec<InstId, Place> {
        let (module, body, mut places) = (self.module, self.body, IdVec::default());
        for block in body.blocks() {
            let own = |inst| self.place(module.debug_location(body, inst)?, LONGEST_CHAIN);
            let own: Vec<_> = body.insts_of(block).map(own).collect();
            let first = own.iter().find_map(|&place| place).unwrap_or(self.nowhere());
            let mut last = if block == BlockId::ENTRY { self.prologue() } else { first };
            for place in own {
                last = place.unwrap_or(last);
                places.push(last);
            }
        }
        places
    }

    fn place(&mut self, location: DebugLocation<'m>, fuel: usize) -> Option<Place> {
        if let Some(&known) = self.known_places.get(&location) {
            return known;
        }
        let (mut line, mut scope) = (Line::default(), None);
        for field in location.node.fields() {
            match field.name {
                "line" => line.number = field.text.parse().unwrap_or(0),
                "column" => line.column = field.text.parse().unwrap_or(0),
                "scope" => scope = field.value().as_node(),
                _ => {}
            }
        }
        let scope = self.scope((scope?, self.module.inlined_at(self.body, location)), fuel);
        let place = scope.map(|(scope, file)| Place { scope, line: Line { file, ..line }, is_prologue: false });
        self.known_places.insert(location, place);
        place
    }

    /// The scope that holds `variable`, in the copy of its function that was inlined at `call`.
    pub fn scope_of(&mut self, variable: Node<'m>, call: Option<DebugLocation<'m>>) -> Option<ScopeId> {
        Some(self.scope((child(variable, "scope")?, call), LONGEST_CHAIN)?.0)
    }

    fn scope(&mut self, instance: Instance<'m>, fuel: usize) -> Option<(ScopeId, Option<SourceOffset>)> {
        if let Some(&known) = self.known_scopes.get(&instance) {
            return known;
        }
        let found = fuel.checked_sub(1).and_then(|fuel| self.add_scope(instance, fuel));
        self.known_scopes.insert(instance, found);
        found
    }

    fn add_scope(&mut self, (node, call): Instance<'m>, fuel: usize) -> Option<(ScopeId, Option<SourceOffset>)> {
        let start = start_of(node);
        let (parent, call) = match node.kind() {
            "DISubprogram" => {
                let place = self.place(call?, fuel)?;
                self.subprograms.push((node, call));
                (place.scope, Some(place.line))
            }
            "DILexicalBlock" => (self.scope((child(node, "scope")?, call), fuel)?.0, None),
            _ => return Some((self.scope((child(node, "scope")?, call), fuel)?.0, start.file)),
        };
        let depth = self.scopes[parent].depth + 1;
        let scope = Scope { node: node.offset(), parent: Some(parent), start, call, depth };
        (depth < 2 * LONGEST_CHAIN).then(|| (self.scopes.push(scope), start.file))
    }

    /// The place of an instruction that serves two: what they have in common.
    pub fn merge(&self, mut places: [Place; 2]) -> Place {
        while places[0].scope != places[1].scope {
            let inner = &mut places[usize::from(places[1].scope > places[0].scope)];
            let Scope { parent, call, .. } = self.scopes[inner.scope];
            (inner.scope, inner.line) = (parent.unwrap_or(ScopeId::FUNCTION), call.unwrap_or(inner.line));
        }
        let [first, second] = places.map(|place| place.line);
        let number = if (first.file, first.number) == (second.file, second.number) { first.number } else { 0 };
        Place { line: if first == second { first } else { Line { number, column: 0, ..first } }, ..places[0] }
    }
}

fn start_of(scope: Node<'_>) -> Line {
    let line = number(scope, "scopeLine").or_else(|| number(scope, "line")).unwrap_or(0);
    Line { file: child(scope, "file").map(Node::offset), number: line as u32, column: 0 }
}
