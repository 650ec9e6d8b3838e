//! Puts the spans of all files into their trees, and reads sessions and agents from those.

use foldhash::{HashMap, HashSet};

use super::span::{Role, Span};
use crate::{
    Key, Tokens, ToolEnd,
    draft::{Act, Agent, Draft, Spawn, Step, Thread, key, native},
};

/// A span with its file and line.
type Located = (usize, u64, Span);

/// What a span inherits from those above it.
#[derive(Clone, Copy, Default)]
struct Place {
    thread: usize,
    /// The nearest agent span.
    agent: Option<usize>,
    /// The nearest tool span below that agent.
    tool: Option<usize>,
    /// The nearest model span, if no tool or agent lies between.
    model: Option<usize>,
    /// Whether any tool span is above. User messages there come from an agent, not a person.
    delegated: bool,
}

pub(crate) fn assemble(mut spans: Vec<Located>) -> Draft {
    let mut seen = HashSet::default();
    spans.retain(|(.., span)| seen.insert(span.key));
    spans.sort_by(|(.., a), (.., b)| {
        a.start.total_cmp(&b.start).then(b.end.total_cmp(&a.end)).then(a.key.cmp(&b.key))
    });
    let mut draft = Draft::default();
    let sessions = sessions(&spans, &mut draft);
    let mut children: HashMap<Key, Vec<usize>> = HashMap::default();
    let mut stack = Vec::new();
    for (at, (.., span)) in spans.iter().enumerate() {
        if seen.contains(&span.parent) && span.parent != span.key {
            children.entry(span.parent).or_default().push(at);
        } else {
            stack.push((at, Place { thread: sessions[at], ..Place::default() }));
        }
    }
    let mut places = vec![None; spans.len()];
    while let Some((at, above)) = stack.pop() {
        let below = descend(&mut spans, at, above, &mut draft);
        places[at] = Some(Place { thread: below.thread, ..above });
        let next = children.remove(&spans[at].2.key).unwrap_or_default();
        stack.extend(next.into_iter().map(|child| (child, below)));
    }
    for (at, span) in spans.into_iter().enumerate() {
        // Spans that are each other's parents have no place in a tree.
        let place = places[at].unwrap_or(Place { thread: sessions[at], ..Place::default() });
        steps(span, sessions[at], place, &mut draft);
    }
    draft.steps.sort_by(|a, b| a.time.unwrap_or_default().total_cmp(&b.time.unwrap_or_default()));
    draft
}

/// Each span's main thread: one per conversation id, or per trace where a trace has none.
fn sessions(spans: &[Located], draft: &mut Draft) -> Vec<usize> {
    let mut conversations: HashMap<&str, &str> = HashMap::default();
    for (.., span) in spans.iter().filter(|(.., span)| !span.conversation.is_empty()) {
        conversations.entry(&span.trace).or_insert(&span.conversation);
    }
    let mut threads: HashMap<&str, usize> = HashMap::default();
    let mut sessions = Vec::with_capacity(spans.len());
    for (.., span) in spans {
        let name = conversations.get(&*span.trace).copied().unwrap_or(&span.trace);
        let at = *threads.entry(name).or_insert_with(|| {
            let (session, session_name) = (native("trace session", name), name.to_owned());
            draft.threads.push(Thread { session, session_name, ..Thread::default() });
            draft.threads.len() - 1
        });
        // The service that does the work, not a gateway in front of it.
        if let (Role::Model(_) | Role::Tool(_), Some(service)) = (&span.role, &span.service)
            && draft.threads[at].product.is_empty()
        {
            draft.threads[at].product = service.to_string();
        }
        sessions.push(at);
    }
    for thread in draft.threads.iter_mut().filter(|thread| thread.product.is_empty()) {
        thread.product = "opentelemetry".to_owned();
    }
    sessions
}

fn same_name(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    letters(a) == letters(b)
}

/// The place of a span's children. Where two layers of instrumentation describe one agent, tool
/// call or model call, this folds them into one.
fn descend(spans: &mut [Located], at: usize, above: Place, draft: &mut Draft) -> Place {
    let role = |at: Option<usize>| at.map(|at| &spans[at].2.role);
    match (&spans[at].2.role, role(above.agent), role(above.tool)) {
        (Role::Agent(_), None, None) => Place { agent: Some(at), model: None, ..above },
        (Role::Agent(name), Some(Role::Agent(outer)), None) if same_name(name, outer) => above,
        (Role::Agent(name), ..) => {
            let child = key(spans[at].2.key, "agent");
            let call = above.tool.map(|tool| spans[tool].2.key);
            draft.spawns.extend(call.map(|call| Spawn { call, child, name: None }));
            let outer = &draft.threads[above.thread];
            let parent = outer.agent.as_ref().map(|agent| agent.key);
            draft.threads.push(Thread {
                session: outer.session,
                session_name: outer.session_name.clone(),
                product: outer.product.clone(),
                folders: Vec::new(),
                agent: Some(Agent { key: child, name: name.clone(), parent, brief: None }),
                ..Thread::default()
            });
            let thread = draft.threads.len() - 1;
            Place { thread, agent: Some(at), tool: None, model: None, ..above }
        }
        (Role::Tool(inner), _, Some(Role::Tool(outer))) if inner.0.name == outer.0.name => {
            let inner = std::mem::replace(&mut spans[at].2.role, Role::Other);
            let outer = above.tool.map(|tool| &mut spans[tool].2.role);
            if let (Role::Tool(inner), Some(Role::Tool(outer))) = (inner, outer)
                && inner.1.is_error
            {
                outer.1 = ToolEnd { call: outer.0.call, ..inner.1 };
            }
            above
        }
        (Role::Tool(_), ..) => Place { tool: Some(at), model: None, delegated: true, ..above },
        (Role::Model(_), ..) => {
            if let Some(outer) = above.model {
                let wrapper = std::mem::replace(&mut spans[outer].2.role, Role::Other);
                let reply = spans[outer].2.reply.take();
                let span = &mut spans[at].2;
                span.reply = span.reply.take().or(reply);
                if let (Role::Model(wrapper), Role::Model(call)) = (wrapper, &mut span.role)
                    && call.tokens == Tokens::default()
                {
                    call.tokens = wrapper.tokens;
                }
            }
            Place { model: Some(at), ..above }
        }
        (Role::Other, ..) => above,
    }
}

fn steps((file, line, span): Located, main: usize, place: Place, draft: &mut Draft) {
    let session = draft.threads[main].session;
    let mut push = |key, thread, time, redactions, act| {
        draft.steps.push(Step { key, thread, file, line, time: Some(time), redactions, act });
    };
    if !place.delegated {
        // Every call repeats the history, so a prompt is keyed by its text.
        for (text, redactions) in span.prompts {
            let key = key(session, &text);
            push(key, main, span.start, redactions, Act::Prompt(text));
        }
    }
    match span.role {
        Role::Tool(call) => {
            let (start, end) = *call;
            push(span.key, place.thread, span.start, span.redactions, Act::Start(start));
            push(key(span.key, "end"), place.thread, span.end, 0, Act::End(end));
        }
        Role::Model(call) => {
            push(span.key, place.thread, span.end, span.redactions, Act::Model(call))
        }
        Role::Agent(_) | Role::Other => {}
    }
    if let Some((reply, redactions)) = span.reply.filter(|_| !place.delegated) {
        push(
            key(native("trace reply", &span.trace), &reply.text),
            main,
            span.end,
            redactions,
            Act::Say(reply),
        );
    }
}
