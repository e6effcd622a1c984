//! What linker scripts say about symbols, files and sections.
//!
//! A script is cut into tokens, not parsed. Every word in it may be a symbol, and every token in the body of an output
//! section may be a pattern.

use std::collections::BTreeSet;
use std::path::PathBuf;

use wildmatch::WildMatch;

use super::symbols::Name;
use super::units::LinkerInput;

const PUNCTUATION: &str = "(){};,=";
/// Output sections open the second pair of braces.
const DEPTH_OF_INPUT_SECTIONS: usize = 2;

/// All the scripts of a link, with its version scripts and lists of symbols.
#[derive(Default)]
pub struct Scripts {
    pub names: BTreeSet<Name>,
    /// The symbols that a script may give a value, even if an object defines them.
    pub assigned: BTreeSet<Name>,
    /// Those of `SEARCH_DIR`.
    pub folders: Vec<PathBuf>,
    pub file_patterns: Vec<FilePattern>,
    section_patterns: Vec<WildMatch>,
}

pub struct FilePattern {
    pub script: String,
    pub text: String,
}

/// What the tokens between two brackets are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Files,
    Sections,
    Provide,
}

impl Scripts {
    pub fn add(&mut self, script: &str, text: &str) {
        let tokens = tokens(text);
        let (mut braces, mut brackets) = (0_usize, Vec::new());
        for (index, &token) in tokens.iter().enumerate() {
            let before = |distance| index.checked_sub(distance).map_or("", |index| tokens[index]);
            let within = brackets.last().copied().unwrap_or(Within::Files);
            match token {
                "{" => braces += 1,
                "}" => braces = braces.saturating_sub(1),
                "(" => brackets.push(match before(1) {
                    "KEEP" | "EXCLUDE_FILE" => Within::Files,
                    "PROVIDE" | "PROVIDE_HIDDEN" => Within::Provide,
                    word if word.starts_with("SORT") || word == "REVERSE" => within,
                    _ => Within::Sections,
                }),
                ")" => _ = brackets.pop(),
                "=" if within == Within::Provide || tokens.get(index + 1) == Some(&"=") => {}
                // The operator of `+=` may be a token of its own.
                "=" => self.assigned.extend(match before(1) {
                    "+" | "-" | "*" | "/" | "&" | "|" | "^" | "<<" | ">>" => names_in(before(2)).last(),
                    target => names_in(target).last(),
                }),
                ";" | "," => {}
                _ if before(2) == "SEARCH_DIR" => self.folders.push(token.into()),
                _ => {
                    self.names.extend(names_in(token).chain([token.into()]));
                    match within {
                        _ if braces < DEPTH_OF_INPUT_SECTIONS => {}
                        Within::Files => {
                            self.file_patterns.push(FilePattern { script: script.into(), text: token.into() })
                        }
                        // Other tokens in brackets are those of expressions.
                        Within::Sections if token.contains('.') => self.section_patterns.push(wildcard(token)),
                        Within::Sections | Within::Provide => {}
                    }
                }
            }
        }
    }

    /// Whether sections called `stem.NAME` have a place if `stem` has one.
    pub fn places_parts_of(&self, stem: &str) -> bool {
        let places = |section: &str| self.section_patterns.iter().any(|pattern| pattern.matches(section));
        !places(stem) || places(&any_part_of(stem))
    }

    /// Tells whether a pattern picks `stem.NAME` by the name, as `.text.reset` does.
    pub fn picks_part_of(&self, stem: &str) -> impl Fn(&[u8]) -> bool {
        let picky: Vec<_> =
            self.section_patterns.iter().filter(|pattern| !pattern.matches(&any_part_of(stem))).collect();
        move |name| {
            let section = format!("{stem}.{}", String::from_utf8_lossy(name));
            picky.iter().any(|pattern| pattern.matches(&section))
        }
    }
}

fn any_part_of(stem: &str) -> String {
    format!("{stem}.any name")
}

impl FilePattern {
    pub fn matcher(&self) -> impl Fn(&LinkerInput) -> bool + use<> {
        let (archive, name) = match self.text.split_once(':') {
            Some((archive, name)) => (Some(wildcard(archive)), wildcard(if name.is_empty() { "*" } else { name })),
            None => (None, wildcard(&self.text)),
        };
        move |place| {
            let file = place.file.to_string_lossy();
            match (&archive, &place.member) {
                (Some(archive), Some(member)) => archive.matches(&file) && name.matches(member),
                (Some(archive), None) => archive.pattern_chars().is_empty() && name.matches(&file),
                // Linkers differ in which of a member's names they try.
                (None, Some(member)) => [member, &*file, &place.to_string()].into_iter().any(|text| name.matches(text)),
                (None, None) => name.matches(&file),
            }
        }
    }
}

/// A class such as `[a-z]` is taken to match any character.
fn wildcard(pattern: &str) -> WildMatch {
    let mut pieces = pattern.split('[');
    let start = pieces.next().unwrap_or_default().to_owned();
    WildMatch::new(
        &pieces.fold(start, |text, piece| text + "?" + piece.split_once(']').map_or(piece, |(_, rest)| rest)),
    )
}

/// The words in `text` that could be symbols.
pub fn names_in(text: &str) -> impl Iterator<Item = Name> {
    let words = text.split(|letter: char| letter.is_ascii() && !letter.is_alphanumeric() && !"_.$".contains(letter));
    words.filter(|word| !word.is_empty()).map(Name::from)
}

/// Quotes and comments are dropped.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start_matches('\u{feff}').trim_start());
    while let Some(first) = rest.chars().next() {
        let (token, after) = if let Some(comment) = rest.strip_prefix("/*") {
            ("", comment.split_once("*/").map_or("", |(_, after)| after))
        } else if first == '#' {
            ("", rest.split_once('\n').map_or("", |(_, after)| after))
        } else if first == '"' {
            rest[1..].split_once('"').unwrap_or((&rest[1..], ""))
        } else if PUNCTUATION.contains(first) {
            rest.split_at(1)
        } else {
            let ends = |letter: char| letter.is_whitespace() || letter == '"' || PUNCTUATION.contains(letter);
            rest.split_at(rest.find(ends).unwrap_or(rest.len()))
        };
        tokens.extend((!token.is_empty()).then_some(token));
        rest = after.trim_start();
    }
    tokens
}
