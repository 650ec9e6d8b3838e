//! The codeless USD schema of a world's types.

use cortexel_usd::{Type, Usda, Value, quoted};
use serde_json::{Map, Value as Json, json};

use super::{
    FORMAT_VERSION, cells,
    shape::Column,
    vocabulary::{MEMORY, OBSERVATION, Scope, Term, Vocabulary, title},
};
use crate::{Result, Runtime};

const PROVENANCE: &str = "CortexelProvenanceAPI";

/// The two files that teach USD the types of a stage. Put them in a folder on
/// `PXR_PLUGINPATH_NAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct UsdSchema {
    /// The text of `plugInfo.json`.
    pub plug_info: String,
    /// The text of `generatedSchema.usda`.
    pub generated_schema: String,
}

impl Runtime {
    /// The USD schema of this runtime's types, those of your own plugins included.
    pub fn usd_schema(&self) -> Result<UsdSchema> {
        let vocabulary = self.read(Vocabulary::of)??;
        let comment =
            "Generated from the component descriptions by Runtime::usd_schema. Do not edit.";
        let mut schema = Builder { usda: Usda::layer(&[quoted(comment)]), types: Map::new() };
        schema.containers(&vocabulary);
        schema.leaves(&vocabulary);
        schema.types.sort_keys();
        let plugin = json!({
            "Info": {"Types": schema.types},
            "LibraryPath": "",
            "Name": "cortexel",
            "ResourcePath": ".",
            "Root": ".",
            "Type": "resource",
        });
        let plug_info = format!("{:#}\n", json!({"Plugins": [plugin]}));
        Ok(UsdSchema { plug_info, generated_schema: schema.usda.take() })
    }
}

struct Builder {
    usda: Usda,
    types: Map<String, Json>,
}

impl Builder {
    fn containers(&mut self, vocabulary: &Vocabulary) {
        let of_scope = |scope| vocabulary.terms.iter().filter(move |term| term.scope == scope);
        self.class("CortexelTyped", "Typed", "abstractTyped", "Any prim of a Cortexel stage.");
        self.usda.close();
        self.class("CortexelContainer", "CortexelTyped", "abstractTyped", "Holds other prims.");
        self.usda.close();
        self.class("CortexelGroup", "CortexelContainer", "concreteTyped", "Holds prims of a kind.");
        self.usda.close();
        self.class("CortexelWorld", "CortexelContainer", "concreteTyped", "A whole world.");
        let (version, doc) = (Value::Int(FORMAT_VERSION), "The version of the stage's layout.");
        self.usda.declare(Type::Int64, false, "formatVersion", Some(&version), &documented(doc));
        self.attributes(of_scope(Scope::World), |_| true);
        self.class("CortexelSettings", "CortexelTyped", "concreteTyped", "The world's settings.");
        self.attributes(of_scope(Scope::Settings), |_| true);
        let doc = "The vector of the memory of the same name.";
        self.class("CortexelVector", "CortexelTyped", "concreteTyped", doc);
        self.vector();
        let doc = "A digest of the text that was embedded. Another text is embedded anew.";
        self.usda.declare(Type::String, false, "embeddedFrom", None, &documented(doc));
        self.usda.close();
    }

    /// A generated schema repeats what a class inherits.
    fn leaves(&mut self, vocabulary: &Vocabulary) {
        let terms = || vocabulary.terms.iter().filter(|term| term.scope == Scope::Entity);
        let kinds: Vec<_> = terms().filter_map(Term::kind).collect();
        let is_shared = |term: &&Term| !kinds.contains(&term.family());
        let is_provenance = |column: &Column| column.name.starts_with("provenance:");
        self.class(PROVENANCE, "APISchemaBase", "singleApplyAPI", "Where something came from.");
        self.attributes(terms(), is_provenance);
        let base = "CortexelEntityBase";
        self.class(base, "CortexelTyped", "abstractTyped", "An entity, whose id ends its name.");
        self.attributes(terms().filter(is_shared), |_| true);
        let doc = "An entity of no other kind, such as the tombstone of a forgotten memory.";
        self.class("CortexelEntity", base, "concreteTyped", doc);
        self.attributes(terms().filter(is_shared), |_| true);
        for &kind in &kinds {
            let doc = format!("One {}.", kind.replace('_', " "));
            self.class(&format!("Cortexel{}", title(kind)), base, "concreteTyped", &doc);
            if kind == MEMORY {
                self.vector();
            } else if kind == OBSERVATION {
                let doc = documented("The id of the observation at each exchange index.");
                self.usda.declare(Type::String, false, "id", None, &doc);
            }
            // A session may be its own stream.
            let has = |family| family == kind || (kind, family) == ("session", "stream");
            let own = terms().filter(|term| is_shared(term) || has(term.family()));
            self.attributes(own, |column| !is_provenance(column));
        }
    }

    fn class(&mut self, name: &str, base: &str, kind: &str, doc: &str) {
        let info = json!({
            "alias": {"UsdSchemaBase": name},
            "autoGenerated": true,
            "bases": [format!("Usd{base}")],
            "schemaIdentifier": name,
            "schemaKind": kind,
        });
        // USD refuses an alias that is also the name of a type.
        self.types.insert(format!("Usd{name}"), info);
        let mut metadata = documented(doc);
        if name == "CortexelMemory" {
            metadata.insert(0, format!("apiSchemas = [{}]", quoted(PROVENANCE)));
        }
        let head =
            if kind == "concreteTyped" { format!("class {name}") } else { "class".to_owned() };
        self.usda.open_prim(&head, name, &metadata);
    }

    fn vector(&mut self) {
        let doc = documented("What recall compares. Without one, the text is embedded.");
        self.usda.declare(Type::Float, true, "vector", None, &doc);
    }

    /// Declares attributes, and closes the class.
    fn attributes<'a>(
        &mut self,
        terms: impl Iterator<Item = &'a Term>,
        keep: impl Fn(&Column) -> bool,
    ) {
        for column in terms.flat_map(|term| &term.shape.columns).filter(|column| keep(column)) {
            let mut metadata = documented(&column.doc);
            if !column.tokens.is_empty() {
                let tokens: Vec<_> = column.tokens.iter().map(|token| quoted(token)).collect();
                metadata.insert(0, format!("allowedTokens = [{}]", tokens.join(", ")));
            }
            let default = column.default.clone().filter(|_| !column.is_array);
            let default = default.and_then(|default| cells::cell(column, default));
            self.usda.declare(
                column.kind,
                column.is_array,
                &column.name,
                default.as_ref(),
                &metadata,
            );
        }
        self.usda.close();
    }
}

fn documented(doc: &str) -> Vec<String> {
    Vec::from_iter((!doc.is_empty()).then(|| format!("doc = {}", quoted(doc))))
}
