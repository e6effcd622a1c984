//! Functions as people name them: demangled for reports, and found by plain, demangled or wildcard names.
//!
//! ```
//! use attributor::names::{self, Names};
//!
//! let module = attributor_ir::Module::parse("declare void @_ZN5audio3mixIiEEvT_()  declare void @mix()")?;
//! let found = Names::of_functions(&module).matching("audio::mix");
//! assert_eq!(found.len(), 1);
//! assert_eq!(names::display(&module, found[0]), "void audio::mix<int>(int)");
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

use attributor_ir::{GlobalId, Id, IdVec, Module, Type, UnnamedAddr};
use cpp_demangle::DemangleOptions;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wildmatch::WildMatch;

/// The name of `global` as its source has it, or its symbol if that is not mangled.
pub fn display(module: &Module, global: GlobalId) -> String {
    let symbol = module[global].name.to_string();
    demangle(&symbol).unwrap_or(symbol)
}

/// Whether `alias` was a function of its own, which the compiler has merged with another that has the same code.
///
/// The two may be called with different pointers, so what a user says of one's calls need not hold for the other's.
pub fn is_merged_function(module: &Module, alias: GlobalId) -> bool {
    let aliasee = module.aliasee(alias);
    aliasee != alias
        && module[alias].unnamed_addr != UnnamedAddr::None
        && display(module, alias) != display(module, aliasee)
}

/// A Rust (legacy or v0) or C++ symbol, without hashes.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_rust(symbol).or_else(|| demangle_cpp(symbol, DemangleOptions::new()))
}

pub(crate) fn demangle_rust(symbol: &str) -> Option<String> {
    // Rust's legacy scheme is a part of C++'s, and is known by the hash at its end.
    let name = rustc_demangle::try_demangle(symbol).ok()?;
    let short = format!("{name:#}");
    (symbol.starts_with("_R") || short != name.to_string()).then_some(short)
}

fn demangle_cpp(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Without the prefix, a C function called `f` would read as the type `float`.
    let mangled = Some(symbol).filter(|symbol| symbol.starts_with("_Z"))?;
    cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok()
}

/// `symbol` without what linkers and optimisers append to tell namesakes and clones apart.
pub fn without_suffixes(symbol: &str) -> &str {
    // That is how a demangled C++ name shows them.
    let mut symbol = symbol.split(" [clone ").next().unwrap_or(symbol);
    const MARKS: &str = "llvm specialized __uniq cold part isra constprop lto_priv argprom argelim";
    let is_mark = |word: &str| MARKS.split(' ').any(|mark| mark == word) || word.bytes().all(|it| it.is_ascii_digit());
    while let Some((rest, _)) = symbol.rsplit_once('.').filter(|(rest, last)| !rest.is_empty() && is_mark(last)) {
        symbol = rest;
    }
    symbol.trim_start_matches('\u{1}')
}

/// The path that is left of `name` without generic arguments, so that it means all instances.
fn without_generics(name: &str) -> String {
    let (mut path, mut depth, mut previous) = (String::new(), 0, ' ');
    for (at, letter) in name.char_indices() {
        let follows_a_name = previous.is_alphanumeric() || "_:]".contains(previous);
        match letter {
            '<' if depth > 0 => depth += 1,
            '<' if follows_a_name && !path.ends_with("operator") && !name[at..].starts_with("<impl ") => {
                path.truncate(path.trim_end_matches(':').len());
                depth = 1;
            }
            '>' if depth > 0 => depth -= usize::from(previous != '-'),
            _ if depth == 0 => path.push(letter),
            _ => {}
        }
        previous = letter;
    }
    // Rust's v0 scheme brackets the type of an inherent method.
    match path.strip_prefix('<').and_then(|rest| rest.split_once(">::")) {
        Some((owner, method)) if !owner.contains(' ') => format!("{owner}::{method}"),
        _ => path,
    }
}

/// Every way to write one function's name.
#[derive(Default)]
struct Spellings {
    symbols: SmallVec<[String; 1]>,
    /// From the longest to the shortest.
    demangled: Vec<String>,
}

impl Spellings {
    fn new(symbol: String) -> Self {
        let stem = without_suffixes(&symbol);
        let mut demangled: Vec<_> = match demangle_rust(stem) {
            Some(name) => vec![name],
            None => [DemangleOptions::new(), DemangleOptions::new().no_params().no_return_type()]
                .into_iter()
                .filter_map(|options| demangle_cpp(stem, options))
                .collect(),
        };
        demangled.extend(demangled.last().map(|name| without_generics(name)));
        demangled.dedup();
        let stem = (stem != symbol).then(|| stem.to_owned());
        Self { symbols: [symbol].into_iter().chain(stem).collect(), demangled }
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        self.symbols.iter().chain(&self.demangled)
    }
}

/// Finds functions by the names that people give.
///
/// A name means each function with that symbol or demangled name, with or without its signature and generic arguments.
/// That includes local namesakes and clones, whose symbols have a suffix. `*` stands for any text and `?` for one
/// character. A leading `@` says that only symbols are meant.
pub struct Names<I> {
    spellings: IdVec<I, Spellings>,
    by_spelling: FxHashMap<String, SmallVec<[I; 1]>>,
}

impl Names<GlobalId> {
    /// The functions of `module`, and their aliases.
    pub fn of_functions(module: &Module) -> Self {
        Self::new(module.globals().map(|global| function_symbol(module, global)).collect())
    }
}

pub(crate) fn function_symbol(module: &Module, global: GlobalId) -> Option<String> {
    matches!(module[module[global].value_type], Type::Function(_)).then(|| module[global].name.to_string())
}

impl<I: Id + PartialEq + Send> Names<I> {
    /// The functions with these symbols, numbered in order. One without a symbol is never found.
    pub fn new(symbols: Vec<Option<String>>) -> Self {
        let spell = |symbol: Option<String>| symbol.map(Spellings::new).unwrap_or_default();
        let spellings: IdVec<I, _> = symbols.into_par_iter().map(spell).collect::<Vec<_>>().into();
        let mut by_spelling = FxHashMap::<_, SmallVec<_>>::default();
        for (id, spelling) in spellings.iter().flat_map(|(id, each)| each.all().map(move |spelling| (id, spelling))) {
            let ids = by_spelling.entry(spelling.clone()).or_default();
            ids.extend((ids.last() != Some(&id)).then_some(id));
        }
        Self { spellings, by_spelling }
    }

    /// The functions that `pattern` names, in order.
    pub fn matching(&self, pattern: &str) -> Vec<I> {
        let symbol = pattern.strip_prefix('@').map(|rest| rest.trim_matches('"'));
        let text = symbol.unwrap_or(pattern);
        let exact = self.by_spelling.get(text).into_iter().flatten().copied();
        let exact: Vec<_> =
            exact.filter(|&id| symbol.is_none() || self.spellings[id].symbols.iter().any(|it| it == text)).collect();
        if !self.is_wildcard(pattern) {
            return exact;
        }
        let (glob, start) = (WildMatch::new(text), text.split(['*', '?']).next().unwrap_or_default());
        let fits = |spelling: &String| spelling.starts_with(start) && glob.matches(spelling);
        let is_named =
            |each: &Spellings| if symbol.is_some() { each.symbols.iter().any(fits) } else { each.all().any(fits) };
        self.spellings.iter().filter(|(_, each)| is_named(each)).map(|(id, _)| id).collect()
    }

    /// Whether `pattern` has a wildcard. A C++ signature may hold a `*` of its own.
    pub fn is_wildcard(&self, pattern: &str) -> bool {
        pattern.contains(['*', '?'])
            && !self.by_spelling.contains_key(pattern.trim_start_matches('@').trim_matches('"'))
    }

    /// The error for a `pattern` that must name a function and does not.
    pub fn not_found(&self, pattern: &str) -> NotFound {
        let shortest = self.spellings.values().iter().filter_map(|spellings| spellings.all().last());
        NotFound { pattern: pattern.into(), suggestion: suggest(pattern, shortest.map(String::as_str)) }
    }
}

/// A name that no function has. Displays with the names that are most like it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotFound {
    pattern: String,
    suggestion: String,
}

impl std::fmt::Display for NotFound {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "no function matches `{}`{}", one_line(&self.pattern), self.suggestion)
    }
}

impl std::error::Error for NotFound {}

/// `text` with control characters escaped, so that it stays on its line.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for each in text.chars() {
        if each.is_control() { line.extend(each.escape_default()) } else { line.push(each) }
    }
    line
}

/// "; did you mean ...?" with the `candidates` that are most like `wanted`, or nothing if none is.
pub fn suggest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    const LEAST_LIKENESS: f64 = 0.55;
    const LONGEST: usize = 200;
    let wanted = wanted.trim_matches('*');
    let likeness = |candidate: &str| {
        let last = candidate.rsplit(':').next().unwrap_or(candidate);
        let by_edits = |text| strsim::normalized_damerau_levenshtein(wanted, text);
        let by_part = if wanted.len() > 2 && candidate.contains(wanted) { LEAST_LIKENESS } else { 0.0 };
        by_edits(candidate).max(0.95 * by_edits(last)).max(by_part)
    };
    let short = candidates.into_iter().filter(|candidate| candidate.len().max(wanted.len()) <= LONGEST);
    let mut ranked: Vec<_> = short.map(|each| (likeness(each), each)).filter(|each| each.0 >= LEAST_LIKENESS).collect();
    ranked.sort_by(|first, second| second.0.total_cmp(&first.0).then(first.1.cmp(second.1)));
    ranked.dedup();
    let best: Vec<_> = ranked.iter().take(SHOWN).map(|(_, name)| format!("`{}`", one_line(name))).collect();
    if best.is_empty() { String::new() } else { format!("; did you mean {}?", best.join(" or ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_every_function_that_has_it() {
        let symbols = [
            "wait",
            "wait.1",
            "wait.llvm.123",
            "_ZL4waiti",
            "_ZL4waiti.2",
            "waiter",
            "_Z4takePi",
            "_Z4takePPi",
            "_RINvCs1_1a3gethEB2_",
            "_RNvMCs1_1aNtB2_4Ring4push",
            "_ZN1a3get17h0123456789abcdefE.7",
        ];
        let names = Names::<GlobalId>::new(symbols.map(|symbol| Some(symbol.into())).into());
        let found = |pattern| names.matching(pattern).into_iter().map(Id::index).collect::<Vec<_>>();
        assert_eq!(found("wait"), [0, 1, 2, 3, 4]);
        assert_eq!(found("@wait"), [0, 1, 2]);
        assert_eq!(found("@wait*"), [0, 1, 2, 5]);
        assert_eq!(found("wait.1"), [1]);
        assert_eq!(found("take(int*)"), [6]);
        assert_eq!(found("a::get"), [8, 10]);
        assert_eq!(found("a::Ring::push"), [9]);
    }
}
