//! Where an instruction or a function was written, for reports.

use std::fmt;
use std::path::Path;

use attributor_ir::{GlobalId, InlinedCall, Inlining, InstId, Module, SourceFrame, SourceOffset};
use serde::Serialize;

use crate::names;

/// A line in some function's source, or in the IR where there is no debug information. Displays as `file:line`.
///
/// ```
/// use attributor::Location;
///
/// let module = attributor_ir::Module::parse_named("/src/a.ll", "define void @f() {\n  ret void\n}")?;
/// let f = module.global_named("f").unwrap();
/// let frames = Location::frames_of(&module, f, module.body(f).unwrap().insts().next().unwrap());
/// assert_eq!(frames[0].clone().relative_to("/src".as_ref()).to_string(), "a.ll:2");
/// assert_eq!(Location::of_function(&module, f).line, 1);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The function's demangled name.
    pub function: String,
    /// The file's whole path, as far as it is known.
    pub file: String,
    /// Counted from 1; 0 for code that the compiler merged from several lines.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
}

impl Location {
    /// A place that is known from elsewhere, such as a linked program's line tables.
    pub fn new(function: String, file: String, line: u32, column: u32) -> Self {
        Self { function, file, line, column }
    }

    /// Where `inst` was written, then each call through which it was inlined into `function`. Never empty.
    pub fn frames_of(module: &Module, function: GlobalId, inst: InstId) -> Vec<Self> {
        let Some(body) = module.body(function) else { return vec![Self::of_function(module, function)] };
        let frames: Vec<_> = module.source_frames(body, inst).into_iter().filter_map(Self::in_source).collect();
        if frames.is_empty() { vec![Self::in_ir(module, function, body[inst].offset)] } else { frames }
    }

    /// Where `function` is defined or declared.
    pub fn of_function(module: &Module, function: GlobalId) -> Self {
        let in_source = module.source_frame_of(function).and_then(Self::in_source);
        in_source.unwrap_or_else(|| Self::in_ir(module, function, module[function].offset))
    }

    /// The functions whose own code `inst` counts as: the innermost inlined call that it is part of, and those around
    /// that for as long as they are the standard library's. `None` is the function that they were inlined into.
    pub fn authors_of<'m>(inlining: &Inlining<'m>, inst: InstId) -> Vec<Option<InlinedCall<'m>>> {
        let mut authors = Vec::new();
        for call in inlining.calls_around(inst).map(|call| inlining.calls[call]) {
            authors.push(Some(call));
            // Without a symbol it cannot be named.
            if call.callee.symbol().is_some()
                && !Self::in_source(call.callee.frame()).is_some_and(|it| it.is_in_the_standard_library())
            {
                return authors;
            }
        }
        authors.push(None);
        authors
    }

    /// With a path that starts from `folder`, if the file lies in it.
    #[must_use]
    pub fn relative_to(self, folder: &Path) -> Self {
        match Path::new(&self.file).strip_prefix(folder) {
            Ok(path) => Self { file: path.display().to_string(), ..self },
            Err(_) => self,
        }
    }

    /// Whether this is in the standard library of Rust or C++, or in a system header.
    pub fn is_in_the_standard_library(&self) -> bool {
        let is_of_rust = self.file.starts_with("/rustc/") || self.file.contains("/rustlib/src/");
        let is_a_header =
            self.file.starts_with("/usr/") && self.file.contains("/include/") || self.file.contains("/include/c++/");
        let is_named_so =
            ["core::", "alloc::", "std::"].iter().any(|it| self.function.trim_start_matches('<').starts_with(it));
        is_of_rust || is_a_header || is_named_so && !self.file.ends_with(".rs")
    }

    /// Whether this is in the standard library, or in a crate that cargo has fetched.
    pub(crate) fn is_in_a_library(&self) -> bool {
        self.is_in_the_standard_library()
            || ["/registry/src/", "/git/checkouts/"].iter().any(|it| self.file.contains(it))
    }

    pub(crate) fn place(&self) -> (&str, u32, u32) {
        (&self.file, self.line, self.column)
    }

    fn in_ir(module: &Module, function: GlobalId, offset: SourceOffset) -> Self {
        let position = module.position(offset);
        Self {
            function: names::display(module, function),
            file: position.file,
            line: position.line,
            column: position.column,
        }
    }

    fn in_source(frame: SourceFrame) -> Option<Self> {
        let function = frame.linkage_name.as_deref().and_then(names::demangle).or(frame.function)?;
        let path = Path::new(&frame.directory.unwrap_or_default()).join(frame.file?);
        Some(Self { function, file: path.display().to_string(), line: frame.line, column: frame.column })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The folder that holds Rust's own sources, or a registry's crates, is named by a long hash.
        let hashed =
            self.file.strip_prefix("/rustc/").or_else(|| Some(self.file.split_once(".cargo/registry/src/")?.1));
        let file = hashed.and_then(|rest| rest.split_once('/')).map_or(&*self.file, |(_, file)| file);
        out.write_str(&names::one_line(file))?;
        if self.line == 0 { Ok(()) } else { write!(out, ":{}", self.line) }
    }
}
