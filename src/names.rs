//! Functions as people name them: demangled for reports, and found by plain, demangled or glob names.

use anyhow::{Result, bail};
use attributor_ir::{GlobalId, Id, IdVec, Module};
use cpp_demangle::DemangleOptions;
use rayon::prelude::*;
use wildmatch::WildMatch;

/// The name of `global` as its source has it, or its symbol if that is not mangled.
pub fn display(module: &Module, global: GlobalId) -> String {
    let symbol = module[global].name.to_string();
    demangle(&symbol).unwrap_or(symbol)
}

/// Like [`display`], with control characters escaped so that the name stays on its line.
pub fn printable(module: &Module, global: GlobalId) -> String {
    one_line(&display(module, global))
}

pub fn one_line(text: &str) -> String {
    text.chars()
        .map(|each| if each.is_control() { each.escape_default().collect() } else { String::from(each) })
        .collect()
}

/// A Rust (legacy or v0) or C++ symbol, without hashes.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_rust(symbol).or_else(|| demangle_cpp(symbol, DemangleOptions::new()))
}

fn demangle_rust(symbol: &str) -> Option<String> {
    rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"))
}

fn demangle_cpp(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Without the prefix, a C function called `f` would read as the type `float`.
    let mangled = Some(symbol).filter(|symbol| symbol.starts_with("_Z"))?;
    cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok()
}

/// Every spelling of each function: its symbol, then its demangled name, for C++ also without the signature.
pub struct Names<'m> {
    module: &'m Module,
    spellings: IdVec<GlobalId, Vec<String>>,
}

impl<'m> Names<'m> {
    pub fn new(module: &'m Module) -> Self {
        let spell = |index| {
            let global = &module[GlobalId::new(index)];
            let symbol = global.as_function().map(|_| global.name.to_string())?;
            let demangled = match demangle_rust(&symbol) {
                Some(name) => [Some(name), None],
                None => [DemangleOptions::new(), DemangleOptions::new().no_params().no_return_type()]
                    .map(|options| demangle_cpp(&symbol, options)),
            };
            Some([Some(symbol)].into_iter().chain(demangled).flatten().collect())
        };
        let spellings = (0..module.globals().len()).into_par_iter().map(|index| spell(index).unwrap_or_default());
        Self { module, spellings: spellings.collect::<Vec<_>>().into() }
    }

    /// The functions with a spelling that `pattern` matches. `*` stands for any text, and `?` for one character.
    pub fn matching(&self, pattern: &str) -> Vec<GlobalId> {
        let quoted = pattern.strip_prefix("@\"").and_then(|rest| rest.strip_suffix('"'));
        let pattern = quoted.or(pattern.strip_prefix('@')).unwrap_or(pattern);
        let exact = self.with_spelling(|spelling| spelling == pattern);
        // A C++ signature may hold a `*` of its own.
        if !exact.is_empty() || !pattern.contains(['*', '?']) {
            return exact;
        }
        let glob = WildMatch::new(pattern);
        self.with_spelling(|spelling| glob.matches(spelling))
    }

    /// The functions that `pattern` names, of which there must be some. A glob names only those with bodies.
    pub fn roots(&self, pattern: &str) -> Result<Vec<GlobalId>> {
        let mut found = self.matching(pattern);
        if found.iter().any(|&function| self.module.body(function).is_some()) || pattern.contains(['*', '?']) {
            found.retain(|&function| self.module.body(function).is_some());
        }
        if found.is_empty() {
            let shortest = self.spellings.values().iter().filter_map(|spellings| spellings.last());
            bail!("no function matches `{pattern}`{}", suggest(pattern, shortest.map(String::as_str)));
        }
        Ok(found)
    }

    /// The one function that `pattern` names.
    pub fn only(&self, pattern: &str) -> Result<GlobalId> {
        const SHOWN: usize = 8;
        match self.roots(pattern)?[..] {
            [only] => Ok(only),
            ref several => {
                let line = |&function: &GlobalId| {
                    let symbol = one_line(&self.spellings[function][0]);
                    format!("\n  {symbol}  {}", printable(self.module, function))
                };
                let list: String = several.iter().take(SHOWN).map(line).collect();
                bail!("{} functions match `{pattern}`; name one by its symbol:{list}", several.len())
            }
        }
    }

    fn with_spelling(&self, test: impl Fn(&str) -> bool) -> Vec<GlobalId> {
        let found = self.spellings.iter().filter(|(_, spellings)| spellings.iter().any(|spelling| test(spelling)));
        found.map(|(function, _)| function).collect()
    }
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
