//! Where in the original source a function or an instruction came from.

use std::iter::successors;

use crate::{Body, GlobalId, InstId, Module, Node};

/// Chains of scopes and of inlined calls end here, so that a cycle cannot hang us.
pub(crate) const LONGEST_CHAIN: usize = 1024;

/// A place in a function of the original source.
///
/// ```
/// let module = attributor_ir::Module::parse(
///     "define void @f() !dbg !0 { ret void, !dbg !1 }
///      !0 = distinct !DISubprogram(name: \"f\", line: 3)
///      !1 = !DILocation(line: 4, column: 1, scope: !0)",
/// )?;
/// let body = module.body(module.global_named("f").unwrap()).unwrap();
/// let frames = module.source_frames(body, body.insts().next().unwrap());
/// assert_eq!((frames[0].function.as_deref(), frames[0].line), (Some("f"), 4));
/// assert_eq!(module.source_frame_of(module.global_named("f").unwrap()).unwrap().line, 3);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's name in the source.
    pub function: Option<String>,
    /// The function's mangled name.
    pub linkage_name: Option<String>,
    /// The file, as the compiler was given it.
    pub file: Option<String>,
    /// The directory that `file` is relative to.
    pub directory: Option<String>,
    /// Counted from 1; 0 if unknown.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
}

impl SourceFrame {
    /// The frame of `place`, which has a line and lies in `scope`.
    pub(crate) fn new(place: Node<'_>, scope: Option<Node<'_>>) -> Self {
        let function = scope.and_then(enclosing_subprogram);
        let file = scope.into_iter().flat_map(scopes_from).find_map(|scope| child(scope, "file"));
        let text = |node: Option<Node<'_>>, name| Some(node?.field(name)?.as_str()?.into_owned());
        let number = |name| place.field(name).and_then(|field| field.as_int()?.try_into().ok()).unwrap_or(0);
        Self {
            function: text(function, "name"),
            linkage_name: text(function, "linkageName"),
            file: text(file, "filename"),
            directory: text(file, "directory"),
            line: number("line"),
            column: number("column"),
        }
    }
}

fn scopes_from(scope: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(Some(scope), |&scope| child(scope, "scope")).take(LONGEST_CHAIN)
}

pub(crate) fn enclosing_subprogram(scope: Node<'_>) -> Option<Node<'_>> {
    scopes_from(scope).find(|scope| scope.kind() == "DISubprogram")
}

pub(crate) fn child<'m>(node: Node<'m>, field: &str) -> Option<Node<'m>> {
    node.field(field)?.as_node()
}

/// Debug information.
impl Module {
    /// Where `inst` was written, then each call through which it was inlined. Empty without a `!dbg`.
    pub fn source_frames(&self, body: &Body, inst: InstId) -> Vec<SourceFrame> {
        let sites = body.provenance.iter().flat_map(|provenance| provenance.sites_around(inst));
        let chains = self
            .inst_metadata(body, inst, "dbg")
            .into_iter()
            .chain(sites.filter_map(|site| self.location_of_site(site)));
        let locations = chains.flat_map(|first| successors(Some(first), |&location| child(location, "inlinedAt")));
        locations.take(LONGEST_CHAIN).map(|location| SourceFrame::new(location, child(location, "scope"))).collect()
    }

    /// Where the defined function `function` was written, and its names there.
    pub fn source_frame_of(&self, function: GlobalId) -> Option<SourceFrame> {
        let subprogram = self.function_metadata(function, "dbg")?;
        Some(SourceFrame::new(subprogram, Some(subprogram)))
    }
}
