//! A library's functions, as rustdoc lists them. The IR cannot: it lacks the generic ones, and knows no `pub`.
//!
//! Rustdoc's JSON changes a little with most releases, so only its oldest fields are read, and not through types.

use std::collections::HashSet;
use std::fs;
use std::path::Path as FilePath;

use anyhow::{Context, Result};
use serde_json::Value;

use super::mir::Mir;
use super::path::{Path, SelfType};
use super::reach::Reach;
use crate::cli::{Reason, Unjudged};

/// The kinds of item that are functions or may have some.
const WITH_CODE: [&str; 6] = ["function", "module", "struct", "enum", "union", "trait"];

#[derive(Default)]
pub struct Api {
    /// Private ones too, in the order of the source.
    pub functions: Vec<Function>,
    /// The paths of the functions, constants and statics. What is declared within them has no path for users.
    pub bodies: HashSet<Path>,
    /// The names of the types and functions that users may be given as values.
    pub handed_out: HashSet<String>,
    /// The names of the items whose closures they may be given.
    pub with_closures_handed_out: HashSet<String>,
    /// The paths of the constants and statics that users can reach.
    pub values: Vec<Path>,
    /// What is exported or handed out from other crates.
    pub foreign: Vec<Unjudged>,
}

pub struct Function {
    pub owner: Owner,
    pub name: String,
    /// Its symbol, if that is not mangled.
    pub symbol: Option<String>,
    pub is_generic: bool,
    pub is_async: bool,
    /// Whether users may call it, by its name or as a value.
    pub is_public: bool,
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

pub fn read(file: &FilePath, mir: &FilePath) -> Result<Api> {
    let read = |file: &FilePath| fs::read(file).with_context(|| format!("cannot read {}", file.display()));
    let json = serde_json::from_slice(&read(file)?).with_context(|| format!("cannot read {}", file.display()))?;
    let (description, mir) = (Description(&json), Mir::read(&String::from_utf8_lossy(&read(mir)?)));
    let reach = Reach::new(description, &mir);
    let mut functions = description.functions(&reach, &mir).with_context(|| {
        format!("rustdoc's format {} is not understood; name the functions with --root", json["format_version"])
    })?;
    functions.sort_by_cached_key(|function| (function.file.clone(), function.line, function.display()));
    let exports = description.own_items().filter(|item| reach.includes(&item["id"]));
    let mut foreign: Vec<_> = exports.filter_map(|item| description.foreign_export(item)).collect();
    let givers = functions.iter().filter(|it| it.is_public && reach.with_foreign_adapters.contains(&*it.name));
    foreign.extend(givers.map(|function| Unjudged {
        name: format!("the adapter that {} returns", function.display()),
        file: function.file.clone(),
        line: function.line,
        reason: Reason::Generic { instances: 0 },
    }));
    foreign.sort_by_cached_key(|export| (export.file.clone(), export.line, export.name.clone()));
    let is_a_value = |item: &&Value| item["inner"].get("constant").or(item["inner"].get("static")).is_some();
    let values = description.own_items().filter(is_a_value).filter(|item| reach.includes(&item["id"]));
    let owned = |names: &HashSet<&str>| names.iter().map(|&name| name.into()).collect::<HashSet<String>>();
    Ok(Api {
        functions,
        bodies: &description.paths_of(&["function", "constant", "static"]) - &description.paths_of(&["module"]),
        handed_out: &owned(&reach.hidden) | &mir.pointed_to,
        with_closures_handed_out: &owned(&reach.with_hidden_closures) | &mir.with_pointed_to_closures,
        values: values.filter_map(|item| description.path(&item["id"])).collect(),
        foreign,
    })
}

#[derive(Clone, Copy)]
pub struct Description<'j>(pub &'j Value);

impl<'j> Description<'j> {
    pub fn own_items(self) -> impl Iterator<Item = &'j Value> {
        self.0["index"].as_object().into_iter().flat_map(|index| index.values()).filter(|item| item["crate_id"] == 0)
    }

    fn paths_of(&self, kinds: &[&str]) -> HashSet<Path> {
        let items = self.own_items().filter(|item| kinds.iter().any(|kind| item["inner"].get(kind).is_some()));
        items.filter_map(|item| self.path(&item["id"])).collect()
    }

    /// The functions of another crate's that `item` exports.
    fn foreign_export(&self, item: &Value) -> Option<Unjudged> {
        let name = if let Some(krate) = item["inner"]["extern_crate"]["name"].as_str() {
            format!("{krate}::*")
        } else {
            let import = item["inner"].get("use")?;
            let target = self.entry("paths", &import["id"]);
            let kind = target["kind"].as_str().filter(|kind| target["crate_id"] != 0 && WITH_CODE.contains(kind))?;
            self.path(&import["id"])?.join("::") + if kind == "function" { "" } else { "::*" }
        };
        let (file, line) = position(item);
        Some(Unjudged { name: format!("the re-exported {name}"), file, line, reason: Reason::NotCompiled })
    }

    /// Nothing if a field is missing, since a function must not be overlooked.
    fn functions(&self, reach: &Reach<'_>, mir: &Mir) -> Option<Vec<Function>> {
        self.entry("index", &self.0["root"])["inner"]["module"]["items"].as_array()?;
        let mut functions = Vec::new();
        for item in self.0["index"].as_object()?.values() {
            if item["crate_id"].as_u64()? != 0 {
                continue;
            }
            let (kind, inner) = item["inner"].as_object()?.iter().next()?;
            let (owner, members, is_generic) = match kind.as_str() {
                "function" if self.entry("paths", &item["id"])["kind"] == "function" => {
                    let mut path = self.path(&item["id"])?;
                    path.pop();
                    (Owner::Module(path), std::slice::from_ref(&item["id"]), false)
                }
                "trait" => (Owner::Trait(self.path(&item["id"])?), &inner["items"].as_array()?[..], true),
                "impl" if inner.get("blanket_impl")?.is_null() => {
                    let with = if inner.get("trait")?.is_null() { None } else { Some(self.named(&inner["trait"])?) };
                    let owner = Owner::Impl { of: self.self_type(inner.get("for")?), with };
                    (owner, &inner["items"].as_array()?[..], has_parameters(inner)?)
                }
                _ => continue,
            };
            for member in members.iter().map(|id| self.entry("index", id)) {
                if let Some(function) = member["inner"].get("function")
                    && function["has_body"].as_bool()?
                {
                    let mut function = self.function(member, owner.clone(), is_generic || has_parameters(function)?)?;
                    let is_value = reach.hidden.contains(&*function.name) || mir.pointed_to.contains(&function.name);
                    function.is_public = match &owner {
                        // Its one method is the compiler's own, and is never called.
                        Owner::Impl { with: Some(path), .. } if path == &["core", "cmp", "Eq"] => false,
                        // Formatting makes a pointer of some `fmt` or other. The IR shows which.
                        Owner::Impl { with: Some(_), .. } if function.name == "fmt" => reach.includes(&member["id"]),
                        _ => is_value || reach.includes(&member["id"]),
                    };
                    functions.push(function);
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
        let (file, line) = position(item);
        Some(Function {
            owner,
            name,
            symbol,
            is_generic,
            is_async: function["header"]["is_async"].as_bool()?,
            is_public: true,
            file,
            line,
        })
    }

    pub fn entry(&self, table: &str, id: &Value) -> &'j Value {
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

fn position(item: &Value) -> (String, u64) {
    let span = &item["span"];
    (span["filename"].as_str().unwrap_or_default().into(), span["begin"][0].as_u64().unwrap_or_default())
}

fn plain(name: &str) -> String {
    name.trim_start_matches("r#").into()
}

/// Whether a function or an `impl` has parameters other than lifetimes.
fn has_parameters(item: &Value) -> Option<bool> {
    Some(item["generics"]["params"].as_array()?.iter().any(|parameter| parameter["kind"].get("lifetime").is_none()))
}

/// The values of the fields called `name`, at any depth.
pub fn fields<'j>(value: &'j Value, name: &str) -> Vec<&'j Value> {
    let children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    value.get(name).into_iter().chain(children.flat_map(|child| fields(child, name))).collect()
}

/// The lines at which `source` keeps code from rustdoc, which always sets `cfg(doc)` and `cfg(debug_assertions)`.
pub fn lines_hidden_from_rustdoc(source: &str) -> Vec<u64> {
    let hides = |&(at, _): &(usize, &str)| {
        let (condition, rest) = source[at..].split_once(']').unwrap_or_default();
        let has_word = |word| condition.split(['(', ')', ',', ' ', '\t', '\r', '\n']).any(|own| own == word);
        // `cfg_if!` has an `else`.
        let has_else = source[..at].trim_end_matches([' ', '#']).ends_with("if");
        let may_export =
            ["pub ", "impl", "mod ", "unsafe impl", "#", "/"].iter().any(|it| rest.trim_start().starts_with(it));
        if has_word("[cfg_attr") {
            // `doc(cfg(..))` is only a label.
            has_word("doc") && has_word("cfg") && !condition.contains("doc(cfg")
        } else {
            (has_word("not") || has_else)
                && (has_word("doc") || has_word("debug_assertions") && (may_export || has_else))
        }
    };
    source.match_indices("[cfg").filter(hides).map(|(at, _)| 1 + source[..at].matches('\n').count() as u64).collect()
}

/// The lines of `source` that start an `impl dyn Trait`, which rustdoc's JSON lacks.
pub fn lines_of_impls_on_objects(source: &str) -> impl Iterator<Item = u64> {
    let is_one = |line: &str| {
        let header = line.trim_start().strip_prefix("impl").and_then(|rest| rest.split('{').next());
        header.is_some_and(|it| it.starts_with([' ', '<']) && it.contains(" dyn ") && !it.contains(" for "))
    };
    (1..).zip(source.lines()).filter(move |(_, line)| is_one(line)).map(|(number, _)| number)
}
