//! A library's public functions, as rustdoc lists them. The IR cannot: it lacks the generic ones, and knows no `pub`.
//!
//! Rustdoc's JSON changes a little with most releases, so only its oldest fields are read, and not through types.

use std::fs;
use std::path::Path as FilePath;

use anyhow::{Context, Result};
use serde_json::Value;

use super::path::{Path, SelfType};

/// The kinds of type through which a function can hand out code that has no public name.
const OPAQUE_TYPES: [&str; 3] = ["impl_trait", "dyn_trait", "function_pointer"];

pub struct Function {
    pub owner: Owner,
    pub name: String,
    /// Its symbol, if that is not mangled.
    pub symbol: Option<String>,
    pub is_generic: bool,
    /// Whether its closures or its `async` body may run after it has returned.
    pub hands_out_code: bool,
    /// The traits by which its caller may use a result of a private type.
    pub result_traits: Vec<Path>,
    pub file: String,
    pub line: u64,
}

#[derive(Clone)]
pub enum Owner {
    Module(Path),
    /// A type that is a parameter or an alias could be any.
    Impl {
        of: Option<SelfType>,
        with: Option<Path>,
    },
    /// The trait that provides the method.
    Trait(Path),
}

impl Function {
    pub fn display(&self) -> String {
        let of_type =
            |of: &Option<SelfType>| if let Some(SelfType::Named(path)) = of { path.join("::") } else { "_".into() };
        let owner = match &self.owner {
            Owner::Module(path) | Owner::Trait(path) => path.join("::"),
            Owner::Impl { of, with: None } => of_type(of),
            Owner::Impl { of, with: Some(path) } => format!("<{} as {}>", of_type(of), path.join("::")),
        };
        format!("{owner}::{}", self.name)
    }
}

/// In the order of the source.
pub fn read(file: &FilePath) -> Result<Vec<Function>> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let json = serde_json::from_slice(&text).with_context(|| format!("cannot read {}", file.display()))?;
    let mut functions = Description(&json).functions().with_context(|| {
        format!("rustdoc's format {} is not understood; name the functions with --root", json["format_version"])
    })?;
    functions.sort_by_cached_key(|function| (function.file.clone(), function.line, function.display()));
    Ok(functions)
}

struct Description<'j>(&'j Value);

impl<'j> Description<'j> {
    /// Nothing if a field is missing, since a function must not be overlooked.
    fn functions(&self) -> Option<Vec<Function>> {
        let mut functions = Vec::new();
        for item in self.0["index"].as_object()?.values() {
            if item["crate_id"].as_u64()? != 0 {
                continue;
            }
            let (kind, inner) = item["inner"].as_object()?.iter().next()?;
            let (owner, members, is_generic) = match kind.as_str() {
                // A module that is not public is not listed, although its functions may be exported elsewhere.
                "function" if self.entry("paths", &item["id"])["kind"] == "function" => {
                    let mut path = self.path(&item["id"])?;
                    path.pop();
                    (Owner::Module(path), std::slice::from_ref(&item["id"]), false)
                }
                "trait" => (Owner::Trait(self.path(&item["id"])?), &inner["items"].as_array()?[..], true),
                "impl" if inner.get("blanket_impl")?.is_null() => {
                    let with = if inner.get("trait")?.is_null() { None } else { Some(self.named(&inner["trait"])?) };
                    // Its one method is the compiler's own, and is never called.
                    if with.as_ref().is_some_and(|path| path == &["core", "cmp", "Eq"]) {
                        continue;
                    }
                    let owner = Owner::Impl { of: self.self_type(inner.get("for")?), with };
                    (owner, &inner["items"].as_array()?[..], has_parameters(inner)?)
                }
                _ => continue,
            };
            for member in members.iter().map(|id| self.entry("index", id)) {
                if let Some(function) = member["inner"].get("function")
                    && function["has_body"].as_bool()?
                {
                    functions.push(self.function(member, owner.clone(), is_generic || has_parameters(function)?)?);
                }
            }
        }
        Some(functions)
    }

    fn function(&self, item: &Value, owner: Owner, is_generic: bool) -> Option<Function> {
        let (function, name) = (&item["inner"]["function"], plain(item["name"].as_str()?));
        let symbol = item["attrs"].as_array()?.iter().find_map(|attr| match attr["export_name"].as_str() {
            Some(symbol) => Some(symbol.into()),
            None => (attr == "no_mangle" && !is_generic).then(|| name.clone()),
        });
        let opaque: Vec<_> = OPAQUE_TYPES.iter().flat_map(|kind| fields(&function["sig"]["output"], kind)).collect();
        let traits = opaque.iter().flat_map(|bounds| fields(bounds, "trait"));
        Some(Function {
            owner,
            name,
            symbol,
            is_generic,
            hands_out_code: function["header"]["is_async"].as_bool()? || !opaque.is_empty(),
            result_traits: traits.filter_map(|bound| self.named(bound)).collect(),
            file: item["span"]["filename"].as_str().unwrap_or_default().into(),
            line: item["span"]["begin"][0].as_u64().unwrap_or_default(),
        })
    }

    fn entry(&self, table: &str, id: &Value) -> &'j Value {
        &self.0[table][id.to_string()]
    }

    /// Where an item is defined, whatever it is exported as.
    fn path(&self, id: &Value) -> Option<Path> {
        self.entry("paths", id)["path"].as_array()?.iter().map(|name| name.as_str().map(plain)).collect()
    }

    /// The path of what `reference` means, or else as the source has it.
    fn named(&self, reference: &Value) -> Option<Path> {
        self.path(&reference["id"]).or_else(|| Some(reference["path"].as_str()?.split("::").map(plain).collect()))
    }

    fn self_type(&self, ty: &Value) -> Option<SelfType> {
        let (kind, inner) = ty.as_object()?.iter().next()?;
        match kind.as_str() {
            "borrowed_ref" => self.self_type(&inner["type"]),
            "primitive" => Some(SelfType::Named(vec![inner.as_str()?.replace("never", "!")])),
            "resolved_path" if self.entry("paths", &inner["id"])["kind"] != "type_alias" => {
                self.path(&inner["id"]).map(SelfType::Named)
            }
            "slice" | "array" | "tuple" | "raw_pointer" | "dyn_trait" | "function_pointer" => Some(SelfType::Unnamed),
            _ => None,
        }
    }
}

fn plain(name: &str) -> String {
    name.trim_start_matches("r#").into()
}

/// Whether a function or an `impl` has parameters other than lifetimes.
fn has_parameters(item: &Value) -> Option<bool> {
    Some(item["generics"]["params"].as_array()?.iter().any(|parameter| parameter["kind"].get("lifetime").is_none()))
}

/// The values of the fields called `name`, at any depth.
fn fields<'j>(value: &'j Value, name: &str) -> Vec<&'j Value> {
    let children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    value.get(name).into_iter().chain(children.flat_map(|child| fields(child, name))).collect()
}

/// The lines at which `source` keeps code from rustdoc, which always sets `cfg(doc)`.
pub fn lines_hidden_from_rustdoc(source: &str) -> Vec<u64> {
    let hides = |&(at, _): &(usize, &str)| {
        let condition = source[at..].split(']').next().unwrap_or_default();
        let has_word = |word| condition.split(['(', ')', ',', ' ', '\t', '\r', '\n']).any(|own| own == word);
        // `cfg_if!` has an `else`.
        has_word("doc") && (has_word("not") || source[..at].trim_end_matches([' ', '#']).ends_with("if"))
    };
    source.match_indices("[cfg(").filter(hides).map(|(at, _)| 1 + source[..at].matches('\n').count() as u64).collect()
}
