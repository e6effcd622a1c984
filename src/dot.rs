//! Graphviz's language.

use crate::names;

/// `lines` as one quoted label, whatever characters they hold.
pub fn label<Line: AsRef<str>>(lines: impl IntoIterator<Item = Line>) -> String {
    let escape =
        |line: Line| names::one_line(line.as_ref()).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
