//! Which of a library's items its users can reach: by a path, or through the types of other items that they reach.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::api::{Description, fields};
use super::mir::{Hidden, Mir};

/// Generic types of the standard library that run none of their argument's code.
const PLAIN_DATA: [&str; 3] = ["Option", "Result", "Poll"];

/// What users can do with an item. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Access {
    /// It is the type of a private field.
    Drop,
    /// It is behind an `impl Trait`.
    Traits,
    Full,
}

pub struct Reach<'j> {
    description: Description<'j>,
    mir: &'j Mir,
    by_name: HashMap<&'j str, Vec<&'j Value>>,
    access: HashMap<&'j Value, Access>,
    pending: Vec<(&'j Value, Access)>,
    /// The traits of the trait objects that users may be given.
    dynamic: HashSet<&'j Value>,
    /// Whether some `impl Trait` lets its user format it for debugging.
    shows_debug: bool,
    /// The names of the types and functions behind an `impl Trait`.
    pub hidden: HashSet<&'j str>,
    /// The names of the functions whose closures are behind one.
    pub with_hidden_closures: HashSet<&'j str>,
    /// The names of the functions behind whose `impl Trait` another crate's generic type lies.
    pub with_foreign_adapters: HashSet<&'j str>,
}

impl<'j> Reach<'j> {
    pub fn new(description: Description<'j>, mir: &'j Mir) -> Self {
        let mut reach = Self {
            description,
            mir,
            by_name: HashMap::new(),
            access: HashMap::new(),
            pending: vec![(&description.0["root"], Access::Full)],
            dynamic: HashSet::new(),
            shows_debug: false,
            hidden: HashSet::new(),
            with_hidden_closures: HashSet::new(),
            with_foreign_adapters: HashSet::new(),
        };
        let mut impls = Vec::new();
        for item in description.own_items() {
            match item["name"].as_str() {
                Some(name) => reach.by_name.entry(name).or_default().push(item),
                None if item["inner"]["impl"].get("blanket_impl").is_some_and(Value::is_null) => impls.push(item),
                None => {}
            }
        }
        while !reach.pending.is_empty() {
            while let Some((id, access)) = reach.pending.pop() {
                reach.visit(id, access);
            }
            let usable: Vec<_> = impls.extract_if(.., |item| reach.can_use(&item["inner"]["impl"])).collect();
            reach.pending.extend(usable.into_iter().map(|item| (&item["id"], Access::Full)));
        }
        reach
    }

    pub fn includes(&self, id: &Value) -> bool {
        self.has(id, Access::Full)
    }

    /// Another crate's items are open to anyone.
    fn has(&self, id: &Value, access: Access) -> bool {
        self.description.entry("index", id)["crate_id"] != 0 || self.access.get(id).is_some_and(|&own| own >= access)
    }

    fn can_use(&self, implementation: &Value) -> bool {
        let with = &implementation["trait"]["id"];
        let needed = match self.description.entry("paths", with)["path"].as_array().and_then(|path| path.last()) {
            _ if with.is_null() => Access::Full,
            Some(name) if name == "Drop" => Access::Drop,
            Some(name) if name == "Debug" && !self.shows_debug => Access::Full,
            _ => Access::Traits,
        };
        let mut of = &implementation["for"];
        while let Some(reference) = of.get("borrowed_ref") {
            of = &reference["type"];
        }
        // An alias may be private although its type is not.
        let is_open = |id: &Value| self.description.entry("paths", id)["kind"] == "type_alias" || self.has(id, needed);
        // Users may infer an argument that they cannot name, if it is declared `pub`.
        let is_inferred = |id: &Value| self.description.entry("index", id)["visibility"] == "public";
        let mut mentioned = fields(of, "id").into_iter().chain(fields(&implementation["trait"]["args"], "id"));
        self.dynamic.contains(with)
            || self.includes(with)
                && is_open(&of["resolved_path"]["id"])
                && mentioned.all(|id| is_open(id) || is_inferred(id))
    }

    fn visit(&mut self, id: &'j Value, access: Access) {
        if self.has(id, access) {
            return;
        }
        self.access.insert(id, access);
        let description = self.description;
        let (item, inner) = (description.entry("index", id), &description.entry("index", id)["inner"]);
        let is_full = access == Access::Full;
        let is_of_a_trait = !inner["impl"]["trait"].is_null() || inner.get("trait").is_some();
        let lists = ["items", "fields", "tuple", "variants"].into_iter().flat_map(|list| fields(inner, list));
        for member in lists.filter_map(Value::as_array).flatten().filter(|member| member.is_u64()) {
            let own = description.entry("index", member);
            let is_visible = own["visibility"] == "public" || own["visibility"] == "default" || is_of_a_trait;
            if is_full && is_visible && own["inner"].get("impl").is_none() {
                self.pending.push((member, Access::Full));
            } else if own["inner"].get("struct_field").or(own["inner"].get("variant")).is_some() {
                self.pending.push((member, Access::Drop));
            }
        }
        // The types in the header of an `impl` are no more open than they were.
        let mentions = inner.get("impl").map_or(inner, |implementation| &implementation["generics"]);
        let passed_on = if is_full { access } else { Access::Drop };
        self.pending.extend(fields(mentions, "id").into_iter().map(|id| (id, passed_on)));
        if is_full {
            let given = inner.get("function").map_or(mentions, |function| &function["sig"]["output"]);
            let traits = |kind| fields(given, kind).into_iter().flat_map(|bounds| fields(bounds, "trait"));
            self.dynamic.extend(traits("dyn_trait").map(|bound| &bound["id"]));
            let is_debug = |path: &str| path.ends_with("Debug") || path.ends_with("Error");
            self.shows_debug |= traits("impl_trait").any(|bound| bound["path"].as_str().is_some_and(is_debug));
            let name = item["name"].as_str().unwrap_or_default();
            if !fields(given, "impl_trait").is_empty() {
                self.reveal(name);
            }
            // An instance that another crate makes may box them.
            if traits("dyn_trait").any(|bound| !bound["path"].as_str().is_some_and(is_debug)) {
                self.with_hidden_closures.insert(name);
            }
        }
    }

    /// Gives access to what is behind the result of `outermost`.
    fn reveal(&mut self, outermost: &'j str) {
        let (mut functions, mut seen) = (vec![outermost], HashSet::new());
        while let Some(function) = functions.pop() {
            if !seen.insert(function) {
                continue;
            }
            let is_foreign = |name: &String| !self.by_name.contains_key(&**name) && !PLAIN_DATA.contains(&&**name);
            if self.mir.generic_results.get(function).is_some_and(|names| names.iter().any(is_foreign)) {
                self.with_foreign_adapters.insert(outermost);
            }
            for hidden in self.mir.behind_result_of(function) {
                match hidden {
                    Hidden::ClosureOf(owner) => {
                        self.with_hidden_closures.insert(owner);
                        functions.push(owner);
                    }
                    Hidden::Named(name) if self.hidden.insert(name) => {
                        functions.push(name);
                        let namesakes = self.by_name.get(name).into_iter().flatten();
                        self.pending.extend(namesakes.map(|item| (&item["id"], Access::Traits)));
                    }
                    _ => {}
                }
            }
        }
    }
}
