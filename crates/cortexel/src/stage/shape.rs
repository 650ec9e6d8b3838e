//! Flattens a type's JSON schema into typed attributes.
//!
//! Each leaf of the type is one column. Inside a list, a leaf is an array with the values of all
//! items in order, and `_count` and `_set` columns tell how to share them out.

use std::ops::Range;

use cortexel_core::{Class, Description};
use cortexel_usd::Type;
use schemars::SchemaGenerator;
use serde_json::{Map, Value as Json};

/// One attribute.
pub(super) struct Column {
    pub name: String,
    pub kind: Type,
    pub is_array: bool,
    /// Whether it holds ids.
    pub is_id: bool,
    /// Whether it is an `int64[]` with the bits of unsigned numbers.
    pub wraps: bool,
    /// The values allowed, if it is a token.
    pub tokens: Vec<String>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub default: Option<Json>,
    pub doc: String,
}

/// A part of a type. Its numbers are positions among the [`Shape`]'s nodes or columns.
pub(super) enum Node {
    Leaf {
        column: usize,
    },
    Unit,
    Optional {
        flag: Option<usize>,
        inner: usize,
        columns: Range<usize>,
    },
    Fields(Vec<(String, usize)>),
    Tuple(Vec<usize>),
    /// Without `count`, a list of leaves that is one whole column.
    List {
        count: Option<usize>,
        item: usize,
        columns: Range<usize>,
    },
    Map {
        count: usize,
        key: usize,
        value: usize,
    },
    Choice {
        tag: usize,
        variants: Vec<(String, usize)>,
    },
}

/// How one persistent type lies in attributes.
pub(super) struct Shape {
    /// The first is the whole type.
    pub nodes: Vec<Node>,
    pub columns: Vec<Column>,
    /// The column that shows a value which writes no other.
    pub presence: Option<usize>,
    /// Whether empty and absent parts are written too, because loading keeps what is left out.
    pub is_explicit: bool,
}

impl Shape {
    /// Names its columns within the namespace `prefix`.
    pub fn of(description: &Description, prefix: &str) -> Result<Self, String> {
        let mut generator = SchemaGenerator::default();
        let schema = (description.schema)(&mut generator).to_value();
        let is_explicit = description.class <= Class::World;
        let shape = Self { nodes: Vec::new(), columns: Vec::new(), presence: None, is_explicit };
        let mut builder = Builder { shape, definitions: generator.definitions(), open: Vec::new() };
        builder.node(&schema, prefix, false)?;
        if !is_explicit && !builder.shape.always_writes(0) {
            let is_marker = builder.shape.columns.is_empty();
            let name = if is_marker { prefix.to_owned() } else { format!("{prefix}:_set") };
            builder.shape.presence = Some(builder.column(&name, Type::Bool, false, &schema));
        }
        Ok(builder.shape)
    }

    fn always_writes(&self, node: usize) -> bool {
        match &self.nodes[node] {
            Node::Leaf { column } | Node::Choice { tag: column, .. } => {
                !self.columns[*column].is_array
            }
            Node::Fields(fields) => fields.iter().any(|&(_, node)| self.always_writes(node)),
            Node::Tuple(items) => items.iter().any(|&node| self.always_writes(node)),
            _ => false,
        }
    }
}

/// `queued_attention` as `queuedAttention`, keeping only what an identifier may hold.
pub(super) fn camel_case(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let camel = words.fold(String::new(), |camel, word| {
        if camel.is_empty() { word.to_owned() } else { camel + &capitalised(word) }
    });
    if camel.starts_with(|it: char| it.is_ascii_alphabetic()) { camel } else { format!("_{camel}") }
}

pub(super) fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

struct Builder<'a> {
    shape: Shape,
    definitions: &'a Map<String, Json>,
    /// The definitions being flattened, each with its node and whether that is in a list.
    open: Vec<(String, usize, bool)>,
}

impl Builder<'_> {
    fn node(&mut self, schema: &Json, name: &str, in_list: bool) -> Result<usize, String> {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.referenced(reference, schema, name, in_list);
        }
        let place = self.shape.nodes.len();
        self.shape.nodes.push(Node::Unit);
        self.shape.nodes[place] = self.build(schema, name, in_list)?;
        Ok(place)
    }

    /// A type that holds itself is flattened once more, as if in a list, and then shares that.
    fn referenced(
        &mut self,
        reference: &str,
        schema: &Json,
        name: &str,
        in_list: bool,
    ) -> Result<usize, String> {
        let earlier = self.open.iter().rfind(|(open, ..)| open == reference);
        if let Some(&(_, node, true)) = earlier {
            return Ok(node);
        }
        let in_list = in_list || earlier.is_some();
        let target = self.definitions.get(reference.trim_start_matches("#/$defs/"));
        let mut merged = target.and_then(Json::as_object).cloned().unwrap_or_default();
        let own = schema.as_object().into_iter().flatten().filter(|(key, _)| *key != "$ref");
        merged.extend(own.map(|(key, value)| (key.clone(), value.clone())));
        self.open.push((reference.to_owned(), self.shape.nodes.len(), in_list));
        let node = self.node(&merged.into(), name, in_list);
        self.open.pop();
        node
    }

    fn build(&mut self, schema: &Json, name: &str, in_list: bool) -> Result<Node, String> {
        if let Some(inner) = without_null(schema) {
            let first = self.shape.columns.len();
            let inner = self.node(&inner, name, in_list)?;
            let columns = first..self.shape.columns.len();
            let flag = (self.shape.is_explicit || !self.shape.always_writes(inner))
                .then(|| self.helper(name, "_set", Type::Bool, in_list));
            return Ok(Node::Optional { flag, inner, columns });
        }
        if ["oneOf", "enum", "const"].iter().any(|key| schema.get(key).is_some()) {
            return self.choice(schema, name, in_list);
        }
        let kind = match schema["type"].as_str() {
            Some("null") => return Ok(Node::Unit),
            Some("object") => return self.object(schema, name, in_list),
            Some("array") => return self.array(schema, name, in_list),
            Some("boolean") => Type::Bool,
            Some("number") => Type::Double,
            Some("string") => Type::String,
            Some("integer") if !in_list && is_unsigned_64(schema) => Type::Uint64,
            Some("integer") => Type::Int64,
            _ => return Err(format!("{name} has no one type")),
        };
        Ok(Node::Leaf { column: self.column(name, kind, in_list, schema) })
    }

    fn object(&mut self, schema: &Json, name: &str, in_list: bool) -> Result<Node, String> {
        let patterns = schema["patternProperties"].as_object().and_then(|it| it.values().next());
        if let Some(value) =
            patterns.or(schema.get("additionalProperties").filter(|it| it.is_object()))
        {
            let count = self.helper(name, "_count", Type::Int64, in_list);
            let key = self.helper(name, "_key", Type::String, true);
            return Ok(Node::Map { count, key, value: self.node(value, name, true)? });
        }
        let mut fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        fields.sort_by_key(|&(field, _)| field);
        let field = |(field, schema): (&String, _)| {
            let name = format!("{name}:{}", camel_case(field));
            Ok((field.clone(), self.node(schema, &name, in_list)?))
        };
        fields.into_iter().map(field).collect::<Result<_, _>>().map(Node::Fields)
    }

    fn array(&mut self, schema: &Json, name: &str, in_list: bool) -> Result<Node, String> {
        if let Some(items) = schema["prefixItems"].as_array() {
            let item = |(place, item)| self.node(item, &format!("{name}:_{place}"), in_list);
            return items.iter().enumerate().map(item).collect::<Result<_, _>>().map(Node::Tuple);
        }
        let first = self.shape.columns.len();
        let item = self.node(&schema["items"], name, true)?;
        let columns = first..self.shape.columns.len();
        if let Node::Leaf { column } = self.shape.nodes[item] {
            self.shape.columns[column].doc = doc(schema);
            if !in_list {
                return Ok(Node::List { count: None, item, columns });
            }
        }
        let count = Some(self.helper(name, "_count", Type::Int64, in_list));
        Ok(Node::List { count, item, columns })
    }

    fn choice(&mut self, schema: &Json, name: &str, in_list: bool) -> Result<Node, String> {
        let tag = self.column(name, Type::Token, in_list, schema);
        let (mut tokens, mut variants) = (Vec::new(), Vec::new());
        for option in schema["oneOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice)
        {
            let units = option["enum"].as_array().into_iter().flatten().chain(option.get("const"));
            tokens.extend(units.filter_map(Json::as_str).map(str::to_owned));
            for (variant, inner) in option["properties"].as_object().into_iter().flatten() {
                let inner =
                    self.node(inner, &format!("{name}:{}", camel_case(variant)), in_list)?;
                tokens.push(variant.clone());
                variants.push((variant.clone(), inner));
            }
        }
        self.shape.columns[tag].tokens = tokens;
        Ok(if variants.is_empty() {
            Node::Leaf { column: tag }
        } else {
            Node::Choice { tag, variants }
        })
    }

    /// Lists in lists share a name, so each of their helpers after the first is numbered.
    fn helper(&mut self, name: &str, role: &str, kind: Type, is_array: bool) -> usize {
        let name = format!("{name}:{role}");
        let earlier = self.shape.columns.iter().filter(|it| it.name.starts_with(&name)).count();
        let name = if earlier == 0 { name } else { format!("{name}{earlier}") };
        self.column(&name, kind, is_array, &Json::Null)
    }

    fn column(&mut self, name: &str, kind: Type, is_array: bool, schema: &Json) -> usize {
        self.shape.columns.push(Column {
            name: name.to_owned(),
            kind,
            is_array,
            is_id: schema["format"] == "id",
            wraps: is_array && is_unsigned_64(schema),
            tokens: Vec::new(),
            minimum: schema["minimum"].as_f64(),
            maximum: schema["maximum"].as_f64(),
            default: schema.get("default").filter(|it| !it.is_null()).cloned(),
            doc: doc(schema),
        });
        self.shape.columns.len() - 1
    }
}

fn is_unsigned_64(schema: &Json) -> bool {
    matches!(schema["format"].as_str(), Some("uint64" | "uint"))
}

/// The first paragraph of a description, without rustdoc's marks.
fn doc(schema: &Json) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    paragraph.replace('\n', " ").replace("[`", "").replace("`]", "").replace('`', "")
}

/// The schema of `T`, if this is that of `Option<T>`.
fn without_null(schema: &Json) -> Option<Json> {
    let mut inner = schema.as_object()?.clone();
    match (schema["type"].as_array(), schema["anyOf"].as_array()) {
        (Some(types), _) if types.len() == 2 && types[1] == "null" => {
            inner.insert("type".to_owned(), types[0].clone());
        }
        (_, Some(options)) if options.len() == 2 && options[1]["type"] == "null" => {
            inner.remove("anyOf");
            inner.extend(options[0].as_object()?.clone());
        }
        _ => return None,
    }
    Some(inner.into())
}
