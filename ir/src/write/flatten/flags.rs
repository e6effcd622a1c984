//! Merges the files' module flags, each as its first operand asks.

use std::io::{self, Write};

use indexmap::IndexMap;

use super::copier::Copier;
use super::names::{FileNames, Names};
use crate::text::{abbreviate, escape};
use crate::write::invalid;
use crate::{Metadata, Node};

pub(super) const LIST: &str = "llvm.module.flags";

/// These say how a file was packed for link-time optimisation, which is over. Files may well differ in them.
const PACKAGING: [&str; 3] = ["ThinLTO", "EnableSplitLTOUnit", "UnifiedLTO"];

/// What a flag's first operand asks for. With any other, the first file's value stands.
mod behaviour {
    pub const MUST_AGREE: u64 = 1;
    /// The flag is a condition on another, and may be repeated.
    pub const REQUIRE: u64 = 3;
    pub const OVERRIDE: u64 = 4;
    pub const APPEND: u64 = 5;
    pub const APPEND_UNIQUE: u64 = 6;
    pub const MAXIMUM: u64 = 7;
    pub const MINIMUM: u64 = 8;
}

struct Flag<'a> {
    file: &'a FileNames<'a>,
    node: Node<'a>,
    behaviour: u64,
    value: Metadata<'a>,
}

/// The list of the merged flags, and their nodes.
pub(super) fn merge(names: &Names<'_>, first_node: u64) -> io::Result<Vec<u8>> {
    let mut by_key = IndexMap::<String, Vec<Flag<'_>>>::new();
    for file in &names.files {
        for node in file.source.named_metadata(LIST) {
            let operands: Vec<_> = node.operands().collect();
            let [behaviour, key, value] = &operands[..] else { continue };
            let (Some(behaviour), Some(key)) = (behaviour.as_int(), key.as_str()) else { continue };
            by_key.entry(key.into()).or_default().push(Flag { file, node, behaviour, value: value.clone() });
        }
    }
    let mut nodes = Vec::new();
    for (key, flags) in by_key.iter().filter(|(key, _)| !PACKAGING.contains(&key.as_str())) {
        let copy = |flag: &Flag<'_>| {
            let mut text = Vec::new();
            Copier::new(names, flag.file, &mut text).node(flag.node.at);
            text
        };
        let (first, number) = (&flags[0], |flag: &&Flag<'_>| flag.value.as_int());
        match first.behaviour {
            _ if let Some(flag) = flags.iter().find(|flag| flag.behaviour == behaviour::OVERRIDE) => {
                nodes.push(copy(flag))
            }
            behaviour::REQUIRE => nodes.extend(flags.iter().map(copy)),
            behaviour::MAXIMUM => nodes.extend(flags.iter().max_by_key(number).map(copy)),
            // A file without the flag counts as having 0, which says nothing.
            behaviour::MINIMUM if flags.len() < names.files.len() => {}
            behaviour::MINIMUM => nodes.extend(flags.iter().min_by_key(number).map(copy)),
            behaviour::APPEND | behaviour::APPEND_UNIQUE => nodes.push(appended(names, key, flags)),
            behaviour::MUST_AGREE if let Some(other) = flags.iter().find(|flag| !flag.agrees_with(first)) => {
                let [first, other] = [first, other].map(|flag| &flag.file.source.name);
                let cause = format!("{first} and {other} differ in the module flag `{}`", abbreviate(key.as_bytes()));
                return Err(invalid(&cause));
            }
            _ => nodes.push(copy(first)),
        }
    }
    let (mut text, numbers) = (Vec::new(), (first_node..).take(nodes.len()));
    if !nodes.is_empty() {
        writeln!(
            text,
            "!{LIST} = !{{{}}}",
            Vec::from_iter(numbers.clone().map(|number| format!("!{number}"))).join(", ")
        )?;
    }
    for (number, node) in numbers.zip(nodes) {
        write!(text, "!{number} = ")?;
        text.extend(node.iter().chain(b"\n"));
    }
    Ok(text)
}

impl Flag<'_> {
    fn agrees_with(&self, other: &Flag<'_>) -> bool {
        (self.value.as_int(), self.value.as_str()) == (other.value.as_int(), other.value.as_str())
    }
}

fn appended(names: &Names<'_>, key: &str, flags: &[Flag<'_>]) -> Vec<u8> {
    let mut operands = Vec::new();
    for (flag, list) in flags.iter().filter_map(|flag| Some((flag, flag.value.as_node()?))) {
        Copier::new(names, flag.file, &mut operands).append_operands(list.at);
    }
    [format!("!{{i32 {}, !{}, !{{", flags[0].behaviour, escape(key.as_bytes())).as_bytes(), &operands, b"}}"].concat()
}
