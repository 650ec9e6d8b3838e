// What the server answers. Each view is `GET /api/NAME?PARAMETERS` with the header
// `Authorization: Bearer TOKEN`; a refusal has a status of 400 or more and `{"error": "why"}`.
// Times are Unix seconds, and ids are 32 hex digits.

export interface Views {
  runs: [{}, { runs: Run[] }];
  summary: [Moment & { hash?: 1 }, Summary];
  inputs: [{ run?: number; from: number; limit?: number }, { items: Input[] }];
  systems: [{ run?: number }, Systems];
  timeline: [Moment & { stream?: string; from?: number; to?: number; columns?: number }, Timeline];
  observation: [Moment & { id: string }, Observation];
  sleeps: [Moment & Paging & { since?: number; until?: number }, Page<SleepPass>];
  memories: [Moment & Paging & { q?: string; state?: MemoryState }, Page<Memory>];
  memory: [Moment & { id: string }, MemoryDetail];
  /** The memories that sleep passes deleted, latest first. */
  deleted: [Moment & Paging, Page<Deleted>];
  kinds: [Moment, { kinds: { name: string; count: number }[] }];
  /** With `related` and `link`, the entities whose `link` points at `related`. `q` starts an id or is in a label. */
  entities: [
    Moment & Paging & { kind?: string; q?: string; related?: string; link?: string },
    Page<Reference>,
  ];
  entity: [Moment & { id: string }, Entity];
  agents: [Moment, Agents];
  /** Turns or calls, newest first, with their words cut short. */
  acts: [Moment & Paging & { kind: ActList }, Page<Act>];
  act: [Moment & { id: string }, ActDetail];
  /** One part. Its lists hold their first 200 items at most, and its texts their first 400 bytes. */
  reflection: [Moment & { kind: Reflection["is"] }, Reflection];
  /** Of run 0 after input `at`, and run 1 after input `at1`. */
  differences: [{ at?: number; at1?: number }, Differences];
}

/** A run's world after input `at`; without `at`, its present. */
export interface Moment {
  run?: number;
  at?: number;
}
/** At most 200 items at a time. */
export interface Paging {
  offset?: number;
  limit?: number;
}
export interface Page<T> {
  total: number;
  offset: number;
  items: T[];
}

export interface Run {
  name: string;
  /** Whether more inputs may come. */
  live: boolean;
  /** `at` may be from `first` to `last`. Above 0, earlier history is not kept. */
  first: number;
  last: number;
  /** How many of its first inputs only chose settings. Two runs are level after those. */
  opening: number;
}

export interface Input {
  number: number;
  time: number;
  kind: string;
  subject: Reference | null;
  body: unknown;
}

export interface Summary {
  at: number;
  /** The moment at which utilities are read: the clock's for a live present, else the last input's. */
  time: number;
  input: Input | null;
  sessions: number;
  exchanges: number;
  tool_calls: number;
  tool_errors: number;
  memories: Record<MemoryState, number>;
  protected: number;
  sleep_passes: number;
  /** Only when asked for, since it reads the whole world. */
  state_hash: string | null;
}

export interface Systems {
  /** In order of running. */
  systems: System[];
  /** Each pair of positions in `systems` of which the first must run before the second. */
  edges: [number, number][];
  ticks: number;
  queues: { name: string; depth: number; most: number }[];
}
export interface System {
  name: string;
  /** The sets that hold it, outermost first, such as ["Cognition", "Burst"]. */
  sets: string[];
  runs: number;
  /** In seconds; null until a run has been timed. */
  median: number | null;
  p99: number | null;
  total: number;
  /** Whether it takes the whole world. */
  exclusive: boolean;
  reads: string[];
  writes: string[];
}

export type Facet = "momentum" | "burnout" | "energy" | "burst";
export type Levels = Record<Facet, string>;

/** The axis is a stream's observations, numbered from 0; with no stream, tool calls and sleep passes. */
export interface Timeline {
  /** The 100 longest. */
  streams: { id: string; name: string; observations: number }[];
  stream_count: number;
  stream: string | null;
  /** Each facet's levels, lowest first. */
  levels: Record<Facet, string[]>;
  /** The length of the whole axis, of which `from` up to but not including `to` is shown. */
  length: number;
  from: number;
  to: number;
  columns: Column[];
}
/** One step of the axis, or several that follow each other, with what happened until the next. */
export interface Column {
  from: number;
  to: number;
  start: number;
  end: number;
  /** Of the longest break before one of its steps, the seconds since the step before. */
  pause: number | null;
  /** The observation to show on a click: that of the gravest change, or else the last. */
  observation: string | null;
  /** The last state, but the worst burnout. */
  state: Levels | null;
  /** The facets that changed. */
  changed: Facet[];
  /** The least and the most. */
  load: [number, number] | null;
  /** The highest risk of red within five that was forecast here. */
  risk: number | null;
  /** What was forecast for the last step, five exchanges before it. */
  expected: Levels | null;
  /** How many steps had such a forecast, and how many had all four levels right. */
  judged: number;
  right: number;
  prompts: number;
  /** The start of the shown observation's prompt. */
  prompt: string | null;
  calls: number;
  errors: number;
  sleeps: number;
}

export interface Outlook extends Levels {
  red_risk: number;
}
export interface Change {
  facet: Facet | "context";
  from: string;
  to: string;
  rule: string;
  values: [number, number];
  limits: [number, number];
  reason: string;
}
export interface State extends Levels {
  id: string;
  index: number;
  time: number;
  kind: string;
  estimated: boolean;
  load: number;
  trend: string;
  frustration: number;
  expert: string;
  signals: Record<string, number | string | boolean>;
  changes: Change[];
  forecast: Partial<Record<"1" | "5", Outlook>>;
}
export interface Observation {
  state: State;
  prompt: string | null;
  session: Reference | null;
  /** What `coach` says in this state. */
  advice: string | null;
  /** What came to pass 1 and 5 exchanges later. */
  outcome: Partial<Record<"1" | "5", Levels>>;
  /** The first 50 of the calls until the next exchange. */
  calls: Page<Call>;
  /** The input that made it. */
  input: number | null;
}
export interface Call {
  id: string;
  name: string;
  target: string | null;
  started: number;
  seconds: number | null;
  outcome: "ok" | "failed" | "refused" | "interrupted" | null;
  error: string | null;
}
export interface SleepPass {
  input: number;
  time: number;
  attended: number;
  pruned: number;
  staged: number;
  revived: number;
}

export type MemoryState = "volatile" | "staged_for_sync" | "consolidated" | "archived";
/** In a list, newest first or best first, and `payload` is cut to 400 bytes. */
export interface Memory {
  id: string;
  payload: string;
  type: string;
  tags: string[];
  scope: string | null;
  session: string | null;
  utility: number;
  attended_count: number;
  protected_floor: number;
  state: MemoryState;
  created: number;
  superseded: number | null;
  hidden: boolean;
  /** With `q`: score = relevance × fading, and relevance = (words + neighbours + meaning) × date. */
  score?: number;
  relevance?: number;
  explanation?: { words: number; neighbours: number; meaning: number; date: number };
}
export interface MemoryDetail {
  /** Null once it has been deleted or forgotten; its events still say when. */
  memory: Memory | null;
  /** The USD layer that holds it. */
  layer: string | null;
  /** Why it is where it is, in a sentence. */
  why: string;
  /** Time and utility, from its deposit until some time after `time`. A jump has two points at one time. */
  curve: [number, number][];
  time: number;
  thresholds: { prune_below: number; consolidate_below: number; consolidate_after: number };
  events: MemoryEvent[];
}
export interface Deleted {
  id: string;
  event: MemoryEvent;
}
export interface MemoryEvent {
  input: number;
  time: number;
  what:
    | "deposited"
    | "attention"
    | "lifted"
    | "floor"
    | "archived"
    | "staged"
    | "revived"
    | "deleted"
    | "forgotten"
    | "hidden"
    | "shown"
    | "superseded";
  /** The weight of attention, the new floor, or else the utility then. */
  value: number | null;
}

export interface Reference {
  id: string;
  kind: string;
  label: string | null;
}
export interface Entity extends Reference {
  components: {
    name: string;
    class: "settings" | "world" | "state" | "content";
    about: string;
    fields: Record<string, string>;
    value: unknown;
  }[];
  /** What it points at. */
  links: { name: string; target: Reference }[];
  /** What points at it; `entities` with `related` and `link` pages through each. */
  backlinks: { name: string; total: number; items: Reference[] }[];
  /** The input that made it. */
  input: number | null;
}

export type ActList = "turns" | "calls" | "waiting" | "refused";
export interface Agents {
  counts: Record<ActList, number>;
  overall: AgentHealth;
  /** The 50 that failed most. */
  agents: Page<AgentHealth>;
  /** Gravest first. */
  recommendations: { target: string; rationale: string; severity: "info" | "warn" | "critical" }[];
}
/** Of the last 50 calls that ran. */
export interface AgentHealth {
  name: string;
  operations: number;
  failures: number;
  success_rate: number | null;
}
export type Act = Turn | GatedCall;
interface Begun {
  id: string;
  agent: string | null;
  origin: string;
  started: number;
  error: string | null;
}
export type Tokens = Record<"input" | "output" | "cache_read" | "cache_write", number>;
export interface Turn extends Begun {
  is: "turn";
  delegate: string;
  expert: string;
  recalled: string[];
  prompt: string | null;
  reply: string | null;
  end: { time: number; status: string; iterations: number; tokens: Tokens; used: string[] } | null;
}
export interface GatedCall extends Begun {
  is: "call";
  tool: string;
  turn: string | null;
  parent: string | null;
  decision: {
    level: string;
    depleted: boolean;
    /** Of the five checks, those that do not pass. */
    failed: string[];
    refusal: string | null;
    grant: { consent: string; by: string } | null;
  };
  progress: string;
  reversible: boolean;
  /** While it waits for approval, when silence refuses it. */
  until: number | null;
  ended: number | null;
  arguments: string | null;
  error_type: string | null;
}
export interface ActDetail {
  act: Act;
  /** The first 200 calls within it, each followed by its own. */
  within: Page<{ depth: number; call: GatedCall }>;
  /** Of a call that has ended, unless it only reads. */
  provenance: { index: number; hash: string; previous: string } | null;
  session: Reference | null;
  /** The input that made it. */
  input: number | null;
}

/** By component. A side that lacks a value has null. */
export type Differences = Record<
  string,
  {
    total: number;
    items: { id: string; label: string | null; fields: { field: string; a: unknown; b: unknown }[] }[];
  }
>;

/** `enabled` is the setting of the part's system. */
export type Reflection = { enabled: boolean } & (Associations | Facts | Claims | Patterns | Profile);
export interface Associations {
  is: "associations";
  /** The 20 heaviest. */
  links: Page<{ memories: [Reference, Reference]; weight: number }>;
  /** Pairs of which one helped and the other misled. */
  rivalries: number;
  /** A memory, and the one that it was merged into. */
  merges: Page<[Reference, Reference]>;
}
export interface Opinion {
  id: string;
  /** Null blocks weaker opinions. A list holds its first 10 of `value_total`. */
  value: string | number | boolean | string[] | number[] | null;
  value_total?: number;
  source: string;
  arc: string;
}
/** The opinion that won, and the strongest 10 of the `overrode_total` others. */
export interface Fact extends Opinion {
  scope: string | null;
  subject: string;
  key: string;
  conflict: boolean;
  overrode: Opinion[];
  overrode_total: number;
}
export interface Facts {
  is: "facts";
  root: { leaves: number; hash: string };
  conflicts: number;
  /** Conflicts first. */
  facts: Page<Fact>;
}
export interface Claim {
  id: string;
  state: string;
  hold: string | null;
  intent: string;
  answer: string;
  memory: string;
  cycles: number;
  most_cycles: number;
  reason: string;
  what_would_help: string;
  withdrawn: boolean;
  retired: boolean;
  tool: string | null;
}
/** Its lists are newest first. */
export interface Claims {
  is: "claims";
  trust: { score: number; tier: string; verified: number; refuted: number };
  open: number;
  claims: Page<Claim>;
  reflexes: Page<Claim>;
  safeguards: Page<{ id: string; kind: string; effect: string; tool: string | null; reason: string }>;
}
export interface Pattern {
  kind: string;
  description: string;
  alternative: string;
  confidence: number;
  days: number;
  first_seen: number;
  last_seen: number;
  evidence: string[];
  confirmed: boolean;
}
export interface Patterns {
  is: "patterns";
  /** How many working days were searched. */
  days: number;
  /** Why no inquiry may be put just now. */
  hold: string | null;
  patterns: Page<Pattern>;
  skills: Page<{ domain: string; count: number; days: number; trend: string }>;
  /** Newest first. A question is null once its evidence is forgotten. */
  inquiries: Page<{ id: string; status: string; question: string | null; raised: number }>;
  boundaries: Page<{ id: string; kind: string | null; topic: string | null }>;
}
export interface Profile {
  is: "profile";
  traits: Record<string, number | null> | null;
  thresholds: Record<string, number>;
  depleting_load: number;
  coaching: string[];
  layers: { id: string; layer: string; source_type: string; calibrated: number }[];
}

/**
 * What a report holds in `<script id="report" type="application/json">`; a served page has `null`
 * there. It is of each run's end, and its lists are cut short, as their totals show.
 */
export interface Report {
  runs: (Run & {
    summary: Summary;
    systems: Systems;
    /** The longest streams, each whole in at most 2,000 columns. */
    timelines: Timeline[];
    observations: Record<string, Observation>;
    sleeps: Page<SleepPass>;
    memories: Page<Memory>;
    deleted: Page<Deleted>;
    memory_details: Record<string, MemoryDetail>;
    kinds: { name: string; count: number }[];
    /** By kind. */
    entities: Record<string, Page<Reference>>;
    entity_details: Record<string, Entity>;
    agents: Agents;
    acts: Record<ActList, Page<Act>>;
    act_details: Record<string, ActDetail>;
    reflection: Record<Reflection["is"], Reflection>;
  })[];
  differences: Differences | null;
}
