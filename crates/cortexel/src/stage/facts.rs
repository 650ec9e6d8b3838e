//! Facts as real composition: each opinion reaches its subject's prim through its own arc, and no
//! resolved value is written. The `CortexelFact` prims are what a world is rebuilt from.

use std::{collections::BTreeMap, path::Path};

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id, Time};
use cortexel_reflect::composition::{
    Arc, CompositionSettings, Fact, FactValue, Held, Opinion, Subjects, resolve, standing,
    subject_id,
};
use cortexel_usd::{Attribute, Prim, Type, UsdError, Usda, Value, asset, quoted};
use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::{
    entity::fault,
    folder,
    render::{NO_METADATA, listed},
};
use crate::{
    Error, Result,
    reflecting::composition::{Plan, Statement},
};

/// The layer with the subjects and their arcs. The local opinions are in its sublayers.
const LAYER: &str = "facts";
const SUBJECTS: &str = "FactSubjects";
const CLASSES: &str = "FactLayers";
const PLAIN_KEY: &str = "facts:";
/// For a key that is no identifier: each other byte than a letter or digit is `_` and two digits.
const ESCAPED_KEY: &str = "facts:escaped:_";
const BY_ARC: &str = "byArc";

/// The facts of a world, copied so that writing needs no lock.
pub(super) struct Facts {
    facts: Vec<Fact>,
    by_arc: bool,
}

/// For each arc of a subject, its layers, strongest first.
type Stacks<'a> = BTreeMap<Arc, Vec<Vec<Held<'a>>>>;

impl Facts {
    pub fn of(world: &World, without: &[Id]) -> Self {
        let without = foldhash::HashSet::from_iter(without);
        let opinions = || standing(world).filter(|it| !without.contains(&it.id));
        let by_arc = world.get_resource::<CompositionSettings>().map(|it| it.enabled);
        let facts = by_arc.map(|_| resolve(world, opinions())).unwrap_or_default();
        Self { facts, by_arc: by_arc == Some(true) }
    }

    /// The name and text of each layer, the first of which names the rest; none if there are no facts.
    pub fn layers(&self) -> Vec<(String, String)> {
        let mut subjects = Usda::within(2);
        let mut classes = Usda::within(2);
        let mut locals = BTreeMap::<_, Usda>::new();
        let subject_of = |it: &Fact| it.winner().opinion.subject_id();
        for facts in self.facts.chunk_by(|a, b| subject_of(a) == subject_of(b)) {
            let (about, stacks) = (facts[0].winner().opinion, self.stacks(facts));
            let name = prim_name(about);
            for (&arc, layers) in stacks.range(..=Arc::Sublayer) {
                for (depth, layer) in layers.iter().enumerate() {
                    let usda = locals.entry((arc, depth)).or_insert_with(|| Usda::within(2));
                    spec(usda, "over", &name, layer);
                }
            }
            self.subject(&mut subjects, &name, about, &stacks);
            classes.open_prim("def", &name, NO_METADATA);
            for (&arc, layers) in stacks.range(Arc::Inherits..).filter(|it| *it.0 != Arc::Variants)
            {
                named(arc, layers)
                    .for_each(|(name, layer)| spec(&mut classes, "def", &name, layer));
            }
            classes.close();
        }
        if self.facts.is_empty() {
            return Vec::new();
        }
        let local = |((arc, depth), usda): ((Arc, usize), Usda)| {
            file(format!("{LAYER}_{}_{depth:03}", arc.name()), &[], [("over", SUBJECTS, usda)])
        };
        let locals = Vec::from_iter(locals.into_iter().map(local));
        let below = listed("subLayers", locals.iter().map(|it| asset(&format!("./{}.usda", it.0))));
        let groups = [("def Scope", SUBJECTS, subjects), ("class", CLASSES, classes)];
        [file(LAYER.to_owned(), &below, groups)].into_iter().chain(locals).collect()
    }

    /// An opinion joins the strongest layer of its source that is beneath all newer opinions of its
    /// key. Local layers are files, which all sources share.
    fn stacks<'a>(&self, facts: &'a [Fact]) -> Stacks<'a> {
        let mut opinions = Vec::from_iter(facts.iter().flat_map(Fact::stack));
        opinions.sort_unstable_by_key(|it| it.rank(self.by_arc));
        let (mut stacks, mut first_free) = (Stacks::new(), HashMap::default());
        for held in opinions {
            let arc = held.rank(self.by_arc).0;
            let layers = stacks.entry(arc).or_default();
            let free = first_free.entry((arc, &held.opinion.key)).or_insert(0);
            let suits = |&depth: &usize| {
                arc <= Arc::Sublayer || layers[depth][0].opinion.source == held.opinion.source
            };
            let depth = (*free..layers.len()).find(suits).unwrap_or(layers.len());
            layers.resize_with(layers.len().max(depth + 1), Vec::new);
            layers[depth].push(held);
            *free = depth + 1;
        }
        stacks
    }

    fn subject(&self, usda: &mut Usda, name: &str, about: &Opinion, stacks: &Stacks) {
        let layers = |arc| named(arc, stacks.get(&arc).map_or(&[][..], Vec::as_slice));
        let mut metadata = Vec::new();
        for (arc, field) in [
            (Arc::Inherits, "prepend inherits"),
            (Arc::References, "prepend references"),
            (Arc::Payloads, "prepend payload"),
            (Arc::Specializes, "prepend specializes"),
        ] {
            let paths = layers(arc).map(|it| format!("</Cortexel/{CLASSES}/{name}/{}>", it.0));
            metadata.extend(listed(field, paths));
        }
        if stacks.contains_key(&Arc::Variants) {
            metadata.push("variants = {".to_owned());
            metadata
                .extend(layers(Arc::Variants).map(|it| format!("    string {} = \"on\"", it.0)));
            metadata.push("}".to_owned());
            let sets = layers(Arc::Variants).map(|it| quoted(&it.0));
            metadata.extend(listed("prepend variantSets", sets));
        }
        usda.open_prim("def Scope", name, &metadata);
        for (name, text) in [("subject", Some(&about.subject)), ("scope", about.scope.as_ref())] {
            text.inspect(|&it| usda.custom(Type::String, name, &Value::Text(it.clone()), &[]));
        }
        usda.custom(Type::Bool, BY_ARC, &Value::Bool(self.by_arc), &[]);
        for (set, layer) in layers(Arc::Variants) {
            usda.open(&format!("variantSet \"{set}\" ="));
            usda.open("\"on\"");
            layer.iter().for_each(|held| attribute(usda, held));
            usda.close();
            usda.close();
        }
        usda.close();
    }
}

fn file<const N: usize>(
    name: String,
    metadata: &[String],
    groups: [(&str, &str, Usda); N],
) -> (String, String) {
    let mut usda = Usda::layer(&[&[folder::stamp(&name, None)], metadata].concat());
    let mut text = String::new();
    usda.open_prim("over", "Cortexel", NO_METADATA);
    for (head, group, mut prims) in groups {
        usda.open_prim(head, group, NO_METADATA);
        text.extend([usda.take(), prims.take()]);
        usda.close();
    }
    usda.close();
    (name, text + &usda.take())
}

/// Each layer of an arc, with a name such as `references_0_layout`.
fn named<'a>(
    arc: Arc,
    layers: &'a [Vec<Held<'a>>],
) -> impl Iterator<Item = (String, &'a Vec<Held<'a>>)> {
    layers.iter().enumerate().map(move |(depth, layer)| {
        (format!("{}_{depth}_{}", arc.name(), legible(&layer[0].opinion.source)), layer)
    })
}

fn spec(usda: &mut Usda, head: &str, name: &str, layer: &[Held]) {
    usda.open_prim(head, name, NO_METADATA);
    layer.iter().for_each(|held| attribute(usda, held));
    usda.close();
}

fn attribute(usda: &mut Usda, Held { assertion, opinion, .. }: &Held) {
    let text = |it: &String| Value::Text(it.clone());
    let (kind, value) = match &opinion.value {
        FactValue::Blocked => (Type::String, Value::Blocked),
        FactValue::Text(it) => (Type::String, text(it)),
        FactValue::Number(it) => (Type::Double, Value::Number(*it)),
        FactValue::Flag(it) => (Type::Bool, Value::Bool(*it)),
        FactValue::Texts(all) => (Type::String, Value::List(all.iter().map(text).collect())),
        FactValue::Numbers(all) => {
            (Type::Double, Value::List(all.iter().copied().map(Value::Number).collect()))
        }
    };
    let said = format!("{}, at {}", opinion.source, assertion.time);
    let metadata =
        [format!("displayName = {}", quoted(&opinion.key)), format!("doc = {}", quoted(&said))];
    usda.custom(kind, &attribute_name(&opinion.key), &value, &metadata);
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit()) && legible(name) == name
}

fn legible(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

/// The subject itself where that can be. Only the other names start with `_`, so none clash.
fn prim_name(about: &Opinion) -> String {
    let subject = &about.subject;
    match about.scope.is_none() && is_identifier(subject) && !subject.starts_with('_') {
        true => subject.clone(),
        false => format!("_{}_{}", legible(subject), about.subject_id()),
    }
}

fn attribute_name(key: &str) -> String {
    if is_identifier(key) {
        return format!("{PLAIN_KEY}{key}");
    }
    let escaped = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("_{byte:02x}"),
    };
    format!("{ESCAPED_KEY}{}", String::from_iter(key.bytes().map(escaped)))
}

/// The inverse of [`attribute_name`].
fn key_of(name: &str) -> Option<String> {
    let Some(escaped) = name.strip_prefix(ESCAPED_KEY) else {
        return name.strip_prefix(PLAIN_KEY).map(str::to_owned);
    };
    let mut pieces = escaped.split('_');
    let mut bytes = Vec::from(pieces.next()?);
    for (digits, rest) in pieces.map(|it| it.split_at_checked(2)).collect::<Option<Vec<_>>>()? {
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// A value that wins on a subject's prim from a layer that is not ours.
pub(super) struct Override {
    statement: Statement,
    by_arc: bool,
}

impl Override {
    /// Those of a prim, if it is a subject.
    pub fn all(prim: &Prim) -> Result<Vec<Self>, UsdError> {
        if prim.path.rsplit('/').nth(1) != Some(SUBJECTS) {
            return Ok(Vec::new());
        }
        let text = |name| prim.value(name).and_then(Value::as_str).map(str::to_owned);
        let read = |it: &Attribute| {
            let wrong = |why: &str| fault(prim, &it.name, format!("is wrong: {why}"));
            if !it.samples.is_empty() {
                return Err(wrong("a fact has no time samples"));
            }
            let statement = Statement {
                subject: text("subject").unwrap_or_else(|| prim.name().to_owned()),
                key: key_of(&it.name).ok_or_else(|| wrong("its name is badly escaped"))?,
                value: it.value.as_ref().map_or(Json::Null, to_json),
                block: it.value.is_none(),
                source: it.file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                source_type: Some("document".to_owned()),
                scope: text("scope"),
                ..Statement::default()
            };
            statement.opinion(Id::WORLD).map_err(|why| wrong(&why))?;
            Ok(Self { statement, by_arc: prim.value(BY_ARC) != Some(&Value::Bool(false)) })
        };
        let foreign = |it: &&Attribute| it.name.starts_with(PLAIN_KEY) && !is_ours(&it.file);
        prim.attributes.iter().filter(foreign).map(read).collect()
    }

    /// A local assertion for each, unless its value wins anyway, as in a flattened stage.
    pub fn inputs(all: &[Self], world: &World, now: Time) -> Result<Vec<Envelope>> {
        let mut plan = Plan::new(world, now);
        for Self { statement, .. } in all.iter().filter(|it| !it.is_so(world)) {
            let Statement { scope, subject, key, value, .. } = statement;
            let id =
                Id::named("fact.override", json!([scope, subject, key, value, now]).to_string());
            let id =
                (0..).map(|it| id.child(it)).find(|id| id.entity(world).is_none()).unwrap_or(id);
            plan.state(statement, id, id.child(0)).map_err(Error::Invalid)?;
        }
        Ok(plan.inputs)
    }

    fn is_so(&self, world: &World) -> bool {
        let Statement { scope, subject, key, value, .. } = &self.statement;
        let opinions = Subjects::opinions(world, subject_id(scope, subject));
        let winner =
            opinions.filter(|it| it.opinion.key == *key).min_by_key(|it| it.rank(self.by_arc));
        winner.is_some_and(|it| FactValue::from_json(value).as_ref() == Ok(&it.opinion.value))
    }
}

fn is_ours(file: &Path) -> bool {
    file.parent().and_then(Path::extension).is_some_and(|it| it == "layers")
        && file.file_name().is_some_and(|it| it.to_string_lossy().starts_with(LAYER))
}

/// What no fact can hold becomes an object, which is then refused.
fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(it) => json!(it),
        Value::Int(it) => i64::try_from(*it).map_or(json!({}), Json::from),
        Value::Number(it) if it.is_finite() => json!(it),
        Value::Text(it) => json!(it),
        Value::Floats(all) => all.iter().map(|&it| to_json(&Value::of_float(it))).collect(),
        Value::List(all) => all.iter().map(to_json).collect(),
        Value::Number(_) | Value::Blocked | Value::Other => json!({}),
    }
}
