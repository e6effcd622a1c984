//! The report as one page that needs no other file.
//!
//! Names only ever go through [`Text`], and never into the script.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use attributor_firmware::stack::{Bound, Link};

use super::json::place;
use super::{Outcome, remedy, text};
use crate::names::one_line;

/// How many bounds get a graph.
const GRAPHS: usize = 64;

/// Displays as text, in an element or in a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        one_line(self.0).chars().try_for_each(|letter| match letter {
            '<' | '>' | '&' | '"' | '\'' => write!(out, "&#{};", u32::from(letter)),
            _ => out.write_char(letter),
        })
    }
}

/// A cell that sorts as a number.
struct Number<T>(Option<T>, &'static str);

impl<T: Display> Display for Number<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(number) => write!(out, r#"<td data-number="{number}">{number}{}"#, self.1),
            None => out.write_str(r#"<td data-number="">unknown"#),
        }
    }
}

fn or_more(is_complete: bool) -> &'static str {
    if is_complete { "" } else { "+" }
}

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let report = &outcome.report;
    out.write_all(include_bytes!("head.html"))?;
    write_summary(outcome, out)?;
    for (index, bound) in report.bounds.iter().take(GRAPHS).enumerate() {
        writeln!(out, r#"<h2 id="b{index}">{}: {}</h2>"#, Text(&bound.name), text::headline(outcome, bound))?;
        write_graph(bound, bound.allowance(outcome.limit), out)?;
    }
    if !report.unknowns.is_empty() {
        writeln!(out, "<h2>Gaps</h2><ul>")?;
        for unknown in &report.unknowns {
            writeln!(out, "<li>{}: <code>{}</code>", remedy::describe(unknown.kind), Text(&text::name(unknown)))?;
        }
        writeln!(out, "</ul><p>To close them, fill these into <code>attributor.toml</code>:<pre>")?;
        remedy::settings(&report.unknowns).iter().try_for_each(|line| writeln!(out, "{}", Text(line)))?;
        writeln!(out, "</pre>")?;
    }
    if !report.assumptions.is_empty() {
        writeln!(out, "<h2>Assumptions</h2><ul>")?;
        report.assumptions.iter().try_for_each(|assumption| writeln!(out, "<li>{}", Text(assumption)))?;
        writeln!(out, "</ul>")?;
    }
    writeln!(out, "<h2>Functions</h2>")?;
    write_head(&["Function", "Frame", "With its callees"], out)?;
    for usage in &report.functions {
        let (frame, bytes) =
            (Number(Some(usage.frame_bytes), ""), Number(Some(usage.bytes), or_more(usage.is_complete)));
        writeln!(out, "<tr><td>{}{frame}{bytes}", Text(&usage.name))?;
    }
    writeln!(out, "</table>")
}

fn write_head(columns: &[&str], out: &mut dyn Write) -> io::Result<()> {
    write!(out, "<table><thead><tr>")?;
    columns.iter().try_for_each(|column| write!(out, "<th><button>{column}</button>"))?;
    writeln!(out, "<tbody>")
}

fn write_summary(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let (first, allowed) = if outcome.is_of_stacks { ("Stack", "Size") } else { ("Root", "Limit") };
    write_head(&[first, "Worst case", allowed, "Margin"], out)?;
    for (index, bound) in outcome.report.bounds.iter().enumerate() {
        let (class, verdict) = if outcome.passes(bound) { ("", "") } else { (r#" class="over""#, " (may overflow)") };
        let link = if index < GRAPHS { format!(r##" href="#b{index}""##) } else { String::new() };
        write!(out, "<tr{class}><td><a{link}>{}</a>{verdict}", Text(&bound.name))?;
        let (bytes, allowance) =
            (Number(Some(bound.bytes), or_more(bound.is_complete())), bound.allowance(outcome.limit));
        let margin = outcome.margin(bound).filter(|_| bound.is_complete());
        writeln!(out, "{bytes}{}{}", Number(allowance, ""), Number(margin, ""))?;
    }
    writeln!(out, "</table>")
}

/// Each function is a bar on top of its caller's. Its width is what it needs with its callees, and the darker end is
/// what it holds itself.
fn write_graph(bound: &Bound, allowance: Option<u64>, out: &mut dyn Write) -> io::Result<()> {
    let share = |bytes: u64, of: u64| 100.0 * bytes as f64 / of.max(1) as f64;
    let own_bytes = |link: &Link| link.bytes.saturating_add(link.recursion_bytes);
    writeln!(out, r#"<div class="flame">"#)?;
    let mut left = bound.bytes;
    for link in &bound.chain {
        let (own, class) = (own_bytes(link), if link.name.starts_with('(') { " system" } else { "" });
        let place = place(&link.location).map(|place| format!(" at {place}")).unwrap_or_default();
        let recursion = if link.recursion_bytes > 0 { ", with its recursion" } else { "" };
        let label = format!("{own}{recursion} · {}{place}", link.name);
        write!(out, r#"<div class="row{class}" title="{}; {left} bytes from here on">"#, Text(&label))?;
        write!(out, r#"<div class="bar" style="width:{:.2}%">"#, share(left, bound.bytes))?;
        writeln!(out, r#"<i style="width:{:.2}%"></i></div><span>{}</span></div>"#, share(own, left), Text(&label))?;
        left = left.saturating_sub(own);
    }
    if let Some(allowance) = allowance.filter(|&allowance| allowance < bound.bytes) {
        writeln!(
            out,
            r#"<div class="excess" style="width:{:.2}%"></div>"#,
            share(bound.bytes - allowance, bound.bytes)
        )?;
    }
    writeln!(out, "</div>")
}
