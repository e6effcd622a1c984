//! What only rustc's MIR shows: the types behind `impl Trait`, and the functions that become pointers.
//!
//! The text has no stable grammar and abbreviates paths, so it is read as names alone. Namesakes count as one, which
//! can only add roots.

use std::collections::{HashMap, HashSet};

use super::path::split_outside_brackets;

#[derive(Default)]
pub struct Mir {
    /// For each function, the names in the types that it and its closures return.
    results: HashMap<String, HashSet<String>>,
    /// For each function, the names of the generic types in its result.
    pub generic_results: HashMap<String, HashSet<String>>,
    /// The functions that become pointers.
    pub pointed_to: HashSet<String>,
    /// The constants and statics, and the functions that make a pointer of a closure.
    pub with_pointed_to_closures: HashSet<String>,
    /// The function in which the closure at a position is written.
    closure_owners: HashMap<String, String>,
}

impl Mir {
    pub fn read(text: &str) -> Self {
        let (mut mir, mut item, mut is_constant) = (Self::default(), String::new(), false);
        for line in text.lines() {
            if let Some(header) = line.strip_prefix("fn ") {
                let (path, signature) = header.split_once('(').unwrap_or_default();
                (item, is_constant) = (item_name(path), false);
                // A closure is its own first argument.
                let own = positions(signature).next().filter(|_| path.ends_with('}'));
                mir.closure_owners.extend(own.map(|position| (position.into(), item.clone())));
                let result = split_outside_brackets(header, " -> ").into_iter().skip(1);
                let before_arguments = result.clone().flat_map(|part| part.split('<').rev().skip(1));
                let generic = before_arguments.filter_map(|it| names(it).last()).map(String::from);
                mir.generic_results.entry(item.clone()).or_default().extend(generic);
                let mentioned = result.flat_map(|part| names(part).chain(positions(part)));
                mir.results.entry(item.clone()).or_default().extend(mentioned.map(String::from));
            } else if let Some(header) =
                ["const ", "static mut ", "static "].iter().find_map(|it| line.strip_prefix(it))
            {
                let path = split_outside_brackets(header, ": ")[0];
                (item, is_constant) = (item_name(path), !path.ends_with([']', '}']));
                if is_constant {
                    mir.with_pointed_to_closures.insert(item.clone());
                }
            } else if line.contains("ClosureFnPointer") {
                mir.with_pointed_to_closures.insert(item.clone());
            } else if line.contains("ReifyFnPointer") {
                let value = line.split_once(" = ").map_or(line, |(_, value)| value);
                mir.pointed_to.insert(item_name(split_outside_brackets(value, " as ")[0]));
            } else if is_constant && line.trim_start().starts_with("let ") {
                // A function's own type, `fn() {name}`, may become a `dyn Fn`.
                let functions = line.split(" {").skip(1).filter_map(|rest| rest.split_once('}'));
                mir.pointed_to.extend(functions.map(|(path, _)| item_name(path)));
            }
        }
        mir
    }

    /// The types and functions in the result of `function`, and the functions whose closures are in it.
    pub fn behind_result_of(&self, function: &str) -> impl Iterator<Item = Hidden<'_>> {
        self.results.get(function).into_iter().flatten().map(|name| match self.closure_owners.get(name) {
            Some(owner) => Hidden::ClosureOf(owner),
            None => Hidden::Named(name),
        })
    }
}

pub enum Hidden<'m> {
    Named(&'m str),
    ClosureOf(&'m str),
}

/// The last part of `path` that is a name, and not a closure, a promoted constant or generic arguments.
fn item_name(path: &str) -> String {
    let mut segments = split_outside_brackets(path, "::").into_iter();
    segments.rfind(|it| !it.contains(['{', '<', '['])).unwrap_or_default().trim_start_matches("r#").into()
}

/// The last part of each path in `text`, outside the positions of closures.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split('{').map(|part| match part.split_once('}') {
        Some((closure, rest)) if closure.contains('@') => rest,
        _ => part.trim_start_matches("async fn body of "),
    });
    let paths = parts.flat_map(|it| it.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter)));
    paths.filter_map(|path| path.rsplit(':').find(|name| !name.is_empty()))
}

/// As in `{closure@src/lib.rs:1:2: 1:5}`.
fn positions(text: &str) -> impl Iterator<Item = &str> {
    text.split('@').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}
