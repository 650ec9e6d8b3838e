//! The operations on memories. Comments on fields are what a model reads in the schemas.

use std::{borrow::Borrow, collections::BTreeMap};

use cortexel_core::{Envelope, Id, InputError};
use cortexel_memory::{Deposited, Filter, Hit, Memory, MemoryKind, Record};
use cortexel_reflect::verification::{REFUTED, Revise, UNVERIFIED};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Caller, Effect, Operation};
use crate::{
    Error, NewMemory, Result, Runtime,
    recall::fitting,
    reflecting::verification::{Claiming, check_injection_state, check_tags, fixable_with},
};

/// Harlo's domains are kept as tags that start with this.
const DOMAIN: &str = "domain:";
const GENERAL: &str = "general";
const DEFAULT_BUDGET: usize = 4000;
const DEEP_LIMIT: usize = 15;

pub(super) fn operations() -> [Operation; 5] {
    [
        Operation::new(
            "store",
            Effect::Adds,
            "Keep a fact, decision or preference for later sessions. Write it so that it stands alone.",
            store,
        ),
        Operation::new(
            "recall",
            Effect::Reads,
            "Find memories by their words, in this project and among the global ones. Name a date if you know it.",
            recall,
        ),
        Operation::new(
            "query_past_experience",
            Effect::Reads,
            "Search memories by their words, and get a ranked list.",
            query_past_experience,
        ),
        Operation::new(
            "forget",
            Effect::Sets,
            "Hide a wrong or unwanted memory from recall. It can be undone; only the person can erase one.",
            forget,
        ),
        Operation::new(
            "signal_attention",
            Effect::Adds,
            "Say which memories proved useful, so that they fade less and are kept.",
            signal_attention,
        ),
    ]
}

fn element(memory: &Memory) -> String {
    let text = cortexel_text::escaped(&memory.payload);
    let day = memory.created.timestamp().strftime("%Y-%m-%d");
    let doubt = memory.tags.iter().find(|it| [UNVERIFIED, REFUTED].contains(&it.as_str()));
    let doubt = doubt.map(|it| format!(" status=\"{it}\"")).unwrap_or_default();
    format!("<memory id=\"{}\" date=\"{day}\"{doubt}>{text}</memory>\n", memory.id)
}

/// Memories as a block for a prompt, in which their text cannot pass for markup.
pub fn for_a_prompt<'a>(memories: impl IntoIterator<Item = &'a Memory>) -> String {
    let lines: String = memories.into_iter().map(element).collect();
    if lines.is_empty() { lines } else { format!("<memories>\n{lines}</memories>") }
}

/// Like [`within_budget`](crate::within_budget), counting each as [`for_a_prompt`] writes it.
pub fn fitting_a_prompt<T: Borrow<Memory>>(memories: Vec<T>, tokens: usize) -> Vec<T> {
    fitting(memories, tokens, |memory| element(memory.borrow()).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Store {
    /// What to remember.
    message: String,
    /// Labels.
    tags: Option<Vec<String>>,
    /// A field of work, such as "lighting".
    domain: Option<String>,
    /// A decision never fades.
    #[serde(default, rename = "type")]
    kind: MemoryKind,
    /// True if it holds in every project, and not only in this one.
    #[serde(default)]
    global: bool,
    /// The id of an outdated memory that this one replaces.
    supersedes: Option<Id>,
    /// If the message is a claim to verify: the question or request that it answers.
    intent: Option<String>,
    /// Harlo's injection state, which is kept as a memory of its own.
    injection_state: Option<Map<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
struct Stored {
    status: &'static str,
    trace_id: Id,
    tier: &'static str,
    /// Whether it can be recalled already, which it always can.
    encoded: bool,
    injection_trace_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claim_id: Option<Id>,
}

/// The scope of a memory that the caller may change: a global one, or one of their project.
fn scope_in_reach(runtime: &Runtime, caller: &Caller, id: Id) -> Result<Option<String>> {
    let scope = runtime.get(id)?.ok_or(InputError::Unknown { what: "memory", id })?.record.scope;
    let refusal = || format!("{id} belongs to another project, and can be changed only from there");
    caller.scopes().contains(&scope).then_some(scope).ok_or_else(|| Error::Invalid(refusal()))
}

fn store(runtime: &Runtime, caller: &Caller, store: Store) -> Result<Stored> {
    check_tags(store.tags.as_deref().unwrap_or_default(), store.domain.as_deref())?;
    store.injection_state.iter().try_for_each(check_injection_state)?;
    let domain =
        store.domain.as_ref().filter(|it| *it != GENERAL).map(|it| format!("{DOMAIN}{it}"));
    // A desktop client starts its servers in the root folder, which is no project.
    let is_global = store.global || caller.project.parent().is_none();
    // Whoever saw the outdated memory must see the one that replaces it.
    let scope = match store.supersedes.map(|id| scope_in_reach(runtime, caller, id)).transpose()? {
        _ if is_global => None,
        None => Some(caller.project.display().to_string()),
        Some(Some(scope)) => Some(scope),
        Some(None) => {
            let advice = "that memory is global, so the one that replaces it needs `global: true`";
            return Err(Error::Invalid(advice.into()));
        }
    };
    let redacted = |text: &str| cortexel_transcript::redact(text).0.into_owned();
    let mut record = Record {
        payload: redacted(&store.message),
        kind: store.kind,
        tags: store.tags.into_iter().flatten().chain(domain).map(|tag| redacted(&tag)).collect(),
        scope,
        source: Some("ai".into()),
        ..Record::default()
    };
    let injection = store.injection_state.map(|state| Record {
        payload: redacted(&format!("Injection state: {}", Value::Object(state))),
        kind: MemoryKind::Context,
        ..record.clone()
    });
    let revised = runtime.read(|world| fixable_with(world, runtime.now(), store.supersedes?))?;
    let claiming = match (revised, store.intent) {
        (None, Some(it)) => Claiming::of(runtime, &it, store.domain.as_deref(), &mut record)?,
        _ => None,
    };
    revised.inspect(|_| Claiming::mark(&mut record));
    let new = |record| NewMemory { record, ..NewMemory::default() };
    let memory = store.supersedes.into_iter().fold(new(record), NewMemory::supersedes);
    let ids = runtime.remember([memory].into_iter().chain(injection.map(new)))?;
    let claim_id = revised.or(claiming.as_ref().map(|_| Claiming::id(ids[0])));
    let revision = revised.map(|id| Envelope::new(runtime.now(), Revise { id, memory: ids[0] }));
    let claim = revision.or(claiming.map(|it| it.into_input(ids[0], runtime.now())));
    claim.map_or(Ok(()), |input| runtime.submit(input))?;
    Ok(Stored {
        claim_id,
        status: "stored",
        trace_id: ids[0],
        tier: "hot",
        encoded: true,
        injection_trace_id: ids.get(1).copied(),
    })
}

#[derive(Serialize, JsonSchema)]
struct Trace {
    trace_id: Id,
    message: String,
    score: f64,
    /// "hot" in working memory, and "warm" once it has left.
    tier: &'static str,
    domain: String,
    tags: Vec<String>,
    /// When it was stored, in UTC.
    date: String,
    /// The memory whose link led to it, if its words did not.
    via: Option<Id>,
}

fn trace(hit: Hit) -> Trace {
    let Memory { id, record: Record { payload, mut tags, .. }, state, created, .. } = hit.memory;
    let domain = tags.extract_if(.., |tag| tag.starts_with(DOMAIN)).last();
    Trace {
        trace_id: id,
        message: payload,
        score: hit.score,
        tier: if state == crate::MemoryState::Volatile { "hot" } else { "warm" },
        domain: domain.map_or_else(|| GENERAL.to_owned(), |tag| tag[DOMAIN.len()..].to_owned()),
        tags,
        date: created.to_string(),
        via: hit.explanation.and_then(|it| it.association).map(|it| it.via),
    }
}

fn search(
    runtime: &Runtime,
    caller: &Caller,
    query: &str,
    limits: [usize; 2],
    everywhere: bool,
) -> Result<(Vec<Hit>, bool)> {
    let scopes = if everywhere { Vec::new() } else { caller.scopes() };
    runtime.query_text(query, limits, &Filter { scopes, ..Filter::default() }, runtime.now())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Depth {
    #[default]
    Normal,
    Deep,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// What to look for, in words.
    query: String,
    /// 5 memories, or 15 if deep.
    #[serde(default)]
    depth: Depth,
    /// Look in other projects too.
    #[serde(default)]
    everywhere: bool,
    /// About the most tokens of memories to return; 4000 unless given.
    budget: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Recalled {
    status: &'static str,
    /// The memories, ready for a prompt.
    context: String,
    traces: Vec<Trace>,
    /// How well the best one matches, from 0 to 1.
    confidence: f64,
    trace_count: usize,
    /// How many matches did not fit; a larger `budget` shows them.
    left_out: usize,
    /// Whether it matched unusually badly, and so was searched deeper.
    surprising: bool,
}

fn recall(runtime: &Runtime, caller: &Caller, recall: Recall) -> Result<Recalled> {
    let limit = if matches!(recall.depth, Depth::Deep) { DEEP_LIMIT } else { 5 };
    let (hits, surprising) =
        search(runtime, caller, &recall.query, [limit, DEEP_LIMIT], recall.everywhere)?;
    let found = hits.len();
    let hits = fitting_a_prompt(hits, recall.budget.unwrap_or(DEFAULT_BUDGET));
    Ok(Recalled {
        status: "ok",
        context: for_a_prompt(hits.iter().map(|hit| &hit.memory)),
        confidence: hits.first().map_or(0.0, |best| best.relevance),
        trace_count: hits.len(),
        surprising,
        left_out: found - hits.len(),
        traces: hits.into_iter().map(trace).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// What to look for, in words.
    query: String,
    /// The most results; 10 unless given.
    limit: Option<usize>,
    /// Look in other projects too.
    #[serde(default)]
    everywhere: bool,
}

#[derive(Serialize, JsonSchema)]
struct Results {
    status: &'static str,
    results: Vec<Trace>,
    count: usize,
}

fn query_past_experience(runtime: &Runtime, caller: &Caller, query: Query) -> Result<Results> {
    let (hits, _) =
        search(runtime, caller, &query.query, [query.limit.unwrap_or(10); 2], query.everywhere)?;
    Ok(Results { status: "ok", count: hits.len(), results: hits.into_iter().map(trace).collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    /// The memory's id.
    #[serde(alias = "id")]
    trace_id: Id,
    /// Show it again instead.
    #[serde(default)]
    undo: bool,
}

#[derive(Serialize, JsonSchema)]
struct Done {
    status: &'static str,
}

fn forget(runtime: &Runtime, caller: &Caller, Forget { trace_id, undo }: Forget) -> Result<Done> {
    scope_in_reach(runtime, caller, trace_id)?;
    runtime.set_hidden(trace_id, !undo)?;
    Ok(Done { status: if undo { "restored" } else { "hidden" } })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Attention {
    /// A weight for each memory's id, such as 0.3 for one that helped.
    #[schemars(with = "BTreeMap<String, f64>")]
    weights: BTreeMap<Id, f64>,
}

fn signal_attention(
    runtime: &Runtime,
    _: &Caller,
    Attention { weights }: Attention,
) -> Result<Done> {
    // A model may make an id up, and should hear of it.
    let known =
        |world: &_| weights.keys().try_for_each(|id| id.require::<Deposited>(world, "memory"));
    runtime.read::<Result<(), InputError>>(known)??;
    runtime.signal_attention(weights)?;
    Ok(Done { status: "queued" })
}
