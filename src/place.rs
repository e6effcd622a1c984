//! Where an instruction is, for reports.

use std::path::Path;
use std::{env, fmt};

use attributor_ir::{GlobalId, InstId, Module, SourceFrame};
use serde::Serialize;

use crate::names;

/// A line in some function's source, or in the `.ll` file where there is no debug information.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub function: String,
    pub file: String,
    pub line: u32,
}

impl Place {
    /// Where `inst` was written, then each call through which it was inlined into `function`. Never empty.
    pub fn frames_of(module: &Module, function: GlobalId, inst: InstId) -> Vec<Self> {
        let Some(body) = module.body(function) else { return vec![Self::of_function(module, function)] };
        let frames: Vec<_> = module.source_frames(body, inst).into_iter().filter_map(Self::in_source).collect();
        if !frames.is_empty() {
            return frames;
        }
        let position = module.position(body[inst].offset);
        vec![Self { function: names::display(module, function), file: position.file, line: position.line }]
    }

    pub fn of_function(module: &Module, function: GlobalId) -> Self {
        module.source_frame_of(function).and_then(Self::in_source).unwrap_or_else(|| {
            let position = module.position(module[function].offset);
            Self { function: names::display(module, function), file: position.file, line: position.line }
        })
    }

    fn in_source(frame: SourceFrame) -> Option<Self> {
        let function = frame.linkage_name.as_deref().and_then(names::demangle).or(frame.function)?;
        let path = Path::new(&frame.directory.unwrap_or_default()).join(frame.file?);
        // Each Rust crate has a `src/lib.rs`, so a path stays short only where it leads to the file from here.
        let path = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(&path);
        Some(Self { function, file: path.display().to_string(), line: frame.line })
    }
}

/// Shows `file:line`. Line 0 marks code that the compiler merged from several lines.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The folder that holds Rust's own sources, or a registry's crates, is named by a long hash.
        let hashed =
            self.file.strip_prefix("/rustc/").or_else(|| Some(self.file.split_once(".cargo/registry/src/")?.1));
        let file = hashed.and_then(|rest| rest.split_once('/')).map_or(&*self.file, |(_, file)| file);
        out.write_str(&names::one_line(file))?;
        if self.line == 0 { Ok(()) } else { write!(out, ":{}", self.line) }
    }
}
