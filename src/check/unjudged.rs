//! The public functions that no verdict covers for every caller, as text.

use std::io::{self, Write};

use super::text::{Detail, write_rest};
use crate::cli::{Reason, Unjudged};
use crate::names::one_line;

pub fn line_of(function: &Unjudged) -> String {
    let why = match function.reason {
        Reason::Generic { instances: 0 } => "is generic".into(),
        Reason::Generic { instances: 1 } => "is generic, but 1 instance is judged".into(),
        Reason::Generic { instances } => format!("is generic, but {instances} instances are judged"),
        Reason::NotCompiled => "is not in the IR".into(),
        Reason::Undocumented => "is hidden from rustdoc; name it with --root".into(),
    };
    one_line(&format!("{}:{}: {} {why}", function.file, function.line, function.name))
}

pub fn write(unjudged: &[Unjudged], detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    if unjudged.is_empty() {
        return Ok(());
    }
    // The list may be cut, and few would expect the rarer reasons.
    let mut sorted: Vec<_> = unjudged.iter().collect();
    sorted.sort_by_key(|it| if let Reason::Generic { instances } = it.reason { Some(instances > 0) } else { None });
    let in_part = unjudged.iter().filter(|it| matches!(it.reason, Reason::Generic { instances: 1.. })).count();
    let in_part = if in_part > 0 { format!(" ({in_part} judged only in some instances)") } else { String::new() };
    writeln!(out, "\nnot judged: {}{in_part}", unjudged.len())?;
    sorted.iter().take(detail.roots).try_for_each(|function| writeln!(out, "  {}", line_of(function)))?;
    write_rest(unjudged.len().saturating_sub(detail.roots), "functions", out)
}
