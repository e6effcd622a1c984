//! The calls that were inlined into a function, as far as its line tables show them.

use rustc_hash::FxHashMap;

use crate::debug_info::{LONGEST_CHAIN, child, enclosing_subprogram};
use crate::{GlobalId, IdVec, InstId, Module, Node, SourceFrame, define_id};

define_id! {
    /// An inlined call in an [`Inlining`]. A call comes after the one that it was inlined through.
    pub struct InlinedId;
}

/// A function as debug information describes it. It may have no body left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subprogram<'m>(Node<'m>);

impl Subprogram<'_> {
    /// Its name in the source, without any scope.
    pub fn name(self) -> Option<String> {
        Some(self.0.field("name")?.as_str()?.into_owned())
    }

    /// The symbol that its body had. Under `-gline-tables-only`, C++ does not say.
    pub fn symbol(self) -> Option<String> {
        if let Some(mangled) = self.0.field("linkageName") {
            return Some(mangled.as_str()?.into_owned());
        }
        let omits_symbols = |unit: Node<'_>| {
            let language = [unit.field_text("language"), unit.field_text("sourceLanguageName")];
            language.iter().any(|name| name.contains("plus_plus")) && unit.field_text("emissionKind") != "FullDebug"
        };
        self.name().filter(|_| !child(self.0, "unit").is_some_and(omits_symbols))
    }

    /// Where it was written.
    pub fn frame(self) -> SourceFrame {
        SourceFrame::new(self.0, Some(self.0))
    }

    /// Whether only its own file could name it.
    pub fn is_local(self) -> bool {
        self.0.field_text("spFlags").contains("DISPFlagLocalToUnit")
    }
}

/// A call whose callee's code took its place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InlinedCall<'m> {
    /// What was called.
    pub callee: Subprogram<'m>,
    /// The inlined call in whose code it was, unless the function made it itself.
    pub within: Option<InlinedId>,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The innermost inlined call that it is known to be part of.
    pub within: Option<InlinedId>,
    /// Code that was merged or moved has no exact place, and may be part of further calls, which have left no trace.
    pub is_exact: bool,
}

/// The inlined calls of one function, and the one that each instruction belongs to.
///
/// ```
/// let module = attributor_ir::Module::parse(
///     r#"define void @outer() !dbg !0 { ret void, !dbg !DILocation(line: 2, scope: !1, inlinedAt: !2) }
///     !0 = distinct !DISubprogram(name: "outer")
///     !1 = distinct !DISubprogram(name: "inner", linkageName: "_Z5innerv")
///     !2 = !DILocation(line: 7, scope: !0)"#,
/// )?;
/// let inlining = module.inlining(module.global_named("outer").unwrap()).unwrap();
/// let call = inlining.calls[inlining.origins.values()[0].within.unwrap()];
/// assert_eq!((call.callee.symbol().unwrap().as_str(), call.within), ("_Z5innerv", None));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inlining<'m> {
    /// The calls of which some code is left.
    pub calls: IdVec<InlinedId, InlinedCall<'m>>,
    /// Where each instruction came from.
    pub origins: IdVec<InstId, Origin>,
}

impl Inlining<'_> {
    /// The inlined calls that `inst` is part of, innermost first.
    pub fn calls_around(&self, inst: InstId) -> impl Iterator<Item = InlinedId> {
        std::iter::successors(self.origins[inst].within, |&call| self.calls[call].within)
    }
}

/// Inlined calls.
impl Module {
    /// How debug information describes the defined function `function`.
    pub fn subprogram(&self, function: GlobalId) -> Option<Subprogram<'_>> {
        self.function_metadata(function, "dbg").map(Subprogram)
    }

    /// What was inlined into the defined function `function`, unless it has no line tables.
    pub fn inlining(&self, function: GlobalId) -> Option<Inlining<'_>> {
        let body = self.body(function).filter(|_| self.subprogram(function).is_some())?;
        let mut reader = Reader::default();
        let origin = |inst| match self.inst_metadata(body, inst, "dbg") {
            Some(location) => reader.origin(location),
            None => Origin::default(),
        };
        let origins = body.insts().map(origin).collect();
        Some(Inlining { calls: reader.calls, origins })
    }
}

/// Remembers each node that it has read, since long chains of them are shared.
#[derive(Default)]
struct Reader<'m> {
    calls: IdVec<InlinedId, InlinedCall<'m>>,
    by_callee_and_site: FxHashMap<(Subprogram<'m>, Node<'m>), InlinedId>,
    subprograms: FxHashMap<Node<'m>, Option<Node<'m>>>,
}

impl<'m> Reader<'m> {
    fn origin(&mut self, mut location: Node<'m>) -> Origin {
        // Code that is merged from one line keeps that, and loses only its column.
        let has = |field| location.field(field).and_then(|number| number.as_int()).is_some_and(|number| number != 0);
        let mut is_exact = has("line") && has("column");
        let (mut unseen, mut within) = (Vec::new(), None);
        while let Some(site) = child(location, "inlinedAt") {
            let Some(callee) = self.subprogram(location).filter(|_| unseen.len() < LONGEST_CHAIN) else {
                is_exact = false;
                break;
            };
            within = self.by_callee_and_site.get(&(callee, site)).copied();
            if within.is_some() {
                break;
            }
            unseen.push((callee, site));
            location = site;
        }
        for (callee, site) in unseen.into_iter().rev() {
            let call = self.calls.push(InlinedCall { callee, within });
            self.by_callee_and_site.insert((callee, site), call);
            within = Some(call);
        }
        Origin { within, is_exact }
    }

    fn subprogram(&mut self, location: Node<'m>) -> Option<Subprogram<'m>> {
        let scope = child(location, "scope")?;
        self.subprograms.entry(scope).or_insert_with(|| enclosing_subprogram(scope)).map(Subprogram)
    }
}
