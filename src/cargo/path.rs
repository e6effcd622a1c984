//! What a Rust symbol of the v0 scheme says of its function: where it is written, and of which type and trait.

use std::iter;

use attributor::names;

/// Such as `core`, `option`, `Option`, without generic arguments.
pub type Path = Vec<String>;

/// The type of an `impl`, behind any references.
#[derive(Clone, Debug, PartialEq)]
pub enum SelfType {
    Named(Path),
    /// The name of one that is declared within a method.
    Local(String),
    /// A slice, a tuple, a pointer, a trait object and the like.
    Unnamed,
}

#[derive(Debug, PartialEq)]
pub enum Owner {
    Module(Path),
    Impl { of: SelfType, with: Option<Path> },
}

#[derive(Debug, PartialEq)]
pub struct FunctionPath {
    /// The crate of the module or the `impl`. A method that a trait provides has none.
    pub home: Option<String>,
    pub owner: Owner,
    pub name: String,
    /// How many closures or `async` bodies deep the symbol is within that function.
    pub depth: usize,
}

impl FunctionPath {
    pub fn of(symbol: &str) -> Option<Self> {
        let home = home_of(symbol.strip_prefix("_R")?).map(String::from);
        let demangled = names::demangle(symbol)?;
        let mut segments = split_outside_brackets(&demangled, "::");
        let depth = iter::from_fn(|| segments.pop_if(|last| last.starts_with("{closure"))).count();
        let first = *segments.first()?;
        let mut rest: Path = segments[1..].iter().filter(|it| !it.starts_with('<')).map(|&it| it.into()).collect();
        let name = rest.pop()?;
        let owner = match first.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')) {
            None => Owner::Module([first.into()].into_iter().chain(rest).collect()),
            Some(header) if rest.is_empty() => {
                let parts = split_outside_brackets(header, " as ");
                Owner::Impl { of: self_type(parts[0]), with: parts.get(1).map(|name| path_of(name)) }
            }
            Some(_) => return None,
        };
        Some(Self { home, owner, name, depth })
    }
}

/// The first crate that a mangled path names, which the demangled one leaves out for an `impl`.
fn home_of(mut path: &str) -> Option<&str> {
    fn after_disambiguator(text: &str) -> &str {
        text.strip_prefix('s').and_then(|rest| rest.split_once('_')).map_or(text, |(_, rest)| rest)
    }
    loop {
        path = match path.split_at_checked(1)? {
            ("I", rest) => rest,
            ("N", rest) => rest.get(1..)?,
            ("M" | "X", rest) => after_disambiguator(rest),
            ("C", rest) => {
                let rest = after_disambiguator(rest);
                let (len, name) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
                return name.strip_prefix('_').unwrap_or(name).get(..len.parse().ok()?);
            }
            _ => return None,
        };
    }
}

fn self_type(mut text: &str) -> SelfType {
    while let Some(rest) = text.strip_prefix("&mut ").or(text.strip_prefix('&')) {
        text = rest;
    }
    if text.starts_with('<') {
        return SelfType::Local(path_of(split_outside_brackets(text, "::").pop().unwrap_or_default()).concat());
    }
    let path = path_of(text);
    let is_name = |name: &String| !name.is_empty() && !name.contains([' ', '(', '[', '*']);
    if path.iter().all(is_name) { SelfType::Named(path) } else { SelfType::Unnamed }
}

fn path_of(text: &str) -> Path {
    text.split('<').next().unwrap_or_default().split("::").map(String::from).collect()
}

pub fn split_outside_brackets<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        match letter {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' | '}' => depth -= 1,
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}
