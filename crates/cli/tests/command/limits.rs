//! Each row of `docs/limits.md`, against the binary under caps or the code's own constant.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use cortexel::{
    Id, Runtime,
    acting::{Gate, Requester, Step, Tool},
};
use serde_json::json;

use crate::{capped, repository};

const MEMORY_MIB: u64 = 1024;
/// Generous, for a debug build on a slow machine. The system kills a run that takes more.
const CPU_SECONDS: u64 = 30;

struct Row {
    limit: usize,
    /// The limit's number as the page writes it.
    written: String,
    /// The words of the refusal, if the page quotes them.
    refusal: Option<String>,
}

fn rows() -> BTreeMap<String, Row> {
    let page = fs::read_to_string(repository().join("docs/limits.md")).unwrap();
    let row = |line: &str| {
        let [input, limit, past] = Vec::from_iter(line[2..line.len() - 2].split(" | "))[..] else {
            panic!("{line}");
        };
        let (written, unit) = limit.split_once(' ').unwrap_or((limit, ""));
        let units = [("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30), ("million", 1_000_000)];
        let unit = units.into_iter().find(|it| unit.starts_with(it.0)).map_or(1, |it| it.1);
        let limit = written.replace(',', "").parse::<usize>().expect(line) * unit;
        let refusal = past.strip_prefix('`').map(|it| it.trim_end_matches('`').to_owned());
        (input.to_owned(), Row { limit, written: written.to_owned(), refusal })
    };
    page.lines()
        .filter(|it| it.starts_with("| ") && !it.starts_with("| Input |"))
        .map(row)
        .collect()
}

/// A folder in which to run the binary. Its file `stdin` is standard input.
struct Desk(tempfile::TempDir);

/// Whether the command failed, and all that it printed.
type Outcome = (bool, String);

impl Desk {
    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.at(name), bytes).unwrap();
        self
    }

    /// A file of `length` bytes that takes no room on disk.
    fn sparse(&self, name: &str, start: &str, length: usize) -> &Self {
        let file = File::options().write(true).open(self.with(name, start).at(name));
        file.unwrap().set_len(length as u64).unwrap();
        self
    }

    fn run(&self, command: &str) -> Outcome {
        self.run_with(command, &[])
    }

    fn run_with(&self, command: &str, more: &[&str]) -> Outcome {
        let program = env!("CARGO_BIN_EXE_cortexel");
        let mut run = capped(program, MEMORY_MIB, Some(CPU_SECONDS), self.0.path());
        run.stdin(File::open(self.at("stdin")).map_or(Stdio::null(), Stdio::from));
        run.env("CORTEXEL_HOUDINI_SITE", self.0.path());
        let output = run.args(command.split(' ')).args(more).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(matches!(output.status.code(), Some(0..=2)), "{}: {printed}", output.status);
        (!output.status.success(), printed)
    }

    fn scene(&self, script: String) -> Outcome {
        self.with("a.ron", format!("(start: 1773046800, script: [{script}])")).run("run a.ron")
    }

    fn stage(&self, body: String) -> Outcome {
        self.with("a.usda", format!("#usda 1.0\n{body}")).run("run a.usda")
    }

    fn samples(&self, bytes: impl AsRef<[u8]>) -> Outcome {
        self.run("configure profile.biometrics=true");
        self.with("samples", bytes).run("biometrics samples")
    }

    fn fact(&self, subject: &str, scope: &str, value: &str) -> Outcome {
        let fact =
            json!({"subject": subject, "key": "k", "value": value, "source": "s", "scope": scope});
        self.with("stdin", fact.to_string()).run("fact load -")
    }

    fn store(&self, tags: Vec<String>) -> Outcome {
        self.run_with("call store", &[&json!({"message": "a", "tags": tags}).to_string()])
    }
}

fn text(bytes: usize) -> String {
    "a".repeat(bytes)
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

fn data(path: &str) -> Vec<u8> {
    fs::read(repository().join("tests/data/fuzz").join(path)).unwrap()
}

fn frame(desk: &Desk, width: usize, height: usize) -> Outcome {
    let (mut frame, name) = (data("seeds/frame_zip.exr"), b"displayWindow\0box2i\0");
    // After the attribute's size and the window's first corner.
    let at = frame.windows(name.len()).position(|it| it == name).unwrap() + name.len() + 12;
    let corner = [width, height].map(|it| (it as u32 - 1).to_le_bytes());
    frame[at..][..8].copy_from_slice(corner.as_flattened());
    desk.with("a.exr", frame).run("frames a.exr")
}

fn large_model(desk: &Desk, bytes: usize) -> Outcome {
    desk.run("forecast export model");
    desk.sparse("model/energy_1.json", "{", bytes).run("forecast install model")
}

/// Each of six levels holds nine references to the next.
fn multiplying_stage(desk: &Desk, _: usize) -> Outcome {
    let child = |next, name| format!("def \"{name}\" (references = </L{next}>) {{}}\n");
    let level = |it| {
        let children = String::from_iter(('a'..='i').map(|name| child(it + 1, name)));
        format!("def \"L{it}\" {{\n{children}}}\n")
    };
    desk.stage(String::from_iter((0..6).map(level)) + "def \"L6\" {}")
}

fn fan_of_references(desk: &Desk, arcs: usize) -> Outcome {
    let targets = Vec::from_iter((0..arcs).map(|it| format!("</L{it}>"))).join(", ");
    desk.stage(format!("def \"A\" (references = [{targets}]) {{}}"))
}

fn chain_of_references(desk: &Desk, arcs: usize) -> Outcome {
    let link = |it| format!("class \"L{it}\" (references = </L{}>) {{}}\n", it + 1);
    desk.stage(String::from_iter((0..arcs).map(link)) + &format!("class \"L{arcs}\" {{}}"))
}

/// Each level has `width` layers, and each of those has all of the next level as its sublayers.
fn sublayers(desk: &Desk, levels: usize, width: usize) -> Outcome {
    let heading = |level| {
        let below = (0..width).filter(|_| level < levels).map(|it| format!("@{level}-{it}.usda@"));
        format!("(subLayers = [{}])", Vec::from_iter(below).join(", "))
    };
    for (level, it) in (0..levels).flat_map(|level| (0..width).map(move |it| (level, it))) {
        desk.with(&format!("{level}-{it}.usda"), format!("#usda 1.0\n{}", heading(level + 1)));
    }
    desk.stage(heading(0))
}

fn days_ahead(desk: &Desk, days: usize) -> Outcome {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as usize;
    desk.scene(format!("At({}), Sleep", now + days * 86_400 - 3600))
}

fn opinions(desk: &Desk, count: usize) -> Outcome {
    let fact =
        |key| format!("{{\"subject\":\"a\",\"key\":\"{key}\",\"value\":1,\"source\":\"s\"}}\n");
    desk.with("stdin", String::from_iter((0..count).map(fact))).run("fact load -")
}

fn verdicts(desk: &Desk, count: usize) -> Outcome {
    let verdict = json!({"claim_id": Id::from_u128(1), "verdict": true});
    let arguments = json!({"verdicts": vec![verdict; count]}).to_string();
    desk.run_with("call resolve_verifications", &[&arguments])
}

/// Through MCP, since a command line cannot be so long. The server goes on after a refusal.
fn arguments(desk: &Desk, bytes: usize) -> Outcome {
    let seed = String::from_utf8(data("seeds/mcp.txt")).unwrap();
    let greeting = String::from_iter(seed.split_inclusive('\n').take(2));
    let arguments = json!({"message": text(bytes - r#"{"message":""}"#.len())});
    let params = json!({"name": "store", "arguments": arguments});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
    desk.with("stdin", format!("{greeting}{call}\n")).run("mcp")
}

/// Through the library, since the binary has no tool that is a batch.
fn batch(_: &Desk, count: usize) -> Outcome {
    let runtime = Runtime::in_memory().unwrap();
    let tool = |name| Tool::new(name, "Does nothing.", Gate::None, |_, _| Ok(json!({})));
    let step = Step { tool: "one".into(), arguments: json!({}) };
    runtime.register_tool(tool("one")).unwrap();
    runtime.register_tool(tool("many").with_steps(move |_| Ok(vec![step.clone(); count]))).unwrap();
    let result = runtime.submit_call("many", json!({}), &Requester::host(".")).unwrap().result();
    (result.is_err(), format!("{result:?}"))
}

/// Through the library, since the binary first wants an inquiry that is open.
fn answer(_: &Desk, bytes: usize) -> Outcome {
    let result = Runtime::in_memory().unwrap().answer_inquiry(Id::from_u128(1), &text(bytes));
    (result.is_err(), format!("{result:?}"))
}

/// A sound transcript, and then a record with this member, which is long enough to be shrunk.
fn long_record(desk: &Desk, member: String) -> Outcome {
    let record = format!("{{\"text\":\"{}\",\"member\":{member}}}\n", text(1 << 20));
    desk.with("a.jsonl", [data("seeds/claude.jsonl"), record.into()].concat()).run("replay a.jsonl")
}

/// For each row that quotes a refusal, a command that is given input of some size.
#[rustfmt::skip]
const COMMANDS: &[(&str, fn(&Desk, usize) -> Outcome)] = &[
    ("A scene or preset", |it, n| it.sparse("a.ron", "(", n).run("run a.ron")),
    ("Brackets in a scene or preset", |it, n| it.scene(format!("Fact(value: {})", nested(n - 3)))),
    ("Brackets in JSON arguments, facts and answers", |it, n| it.run_with("call store", &[&nested(n)])),
    ("A line of a recording", |it, n| it.sparse("a.jsonl", "{\"cortexel_recording\":1}\n", n + 25).run("replay a.jsonl")),
    ("A USD layer", |it, n| it.sparse("a.usda", "#usda 1.0", n).run("run a.usda")),
    ("Brackets or prims in a USD layer", |it, n| it.stage("def \"A\" {".repeat(n))),
    ("The prims that a stage composes", multiplying_stage),
    ("The references, payloads and classes behind one prim", fan_of_references),
    ("Those behind one another", chain_of_references),
    ("The sublayers of a stack", |it, _| sublayers(it, 40, 2)),
    ("Sublayers within sublayers", |it, n| sublayers(it, n, 1)),
    ("A file of a Moneta or SYNAPSE store", |it, n| it.sparse("snapshot.json", "{", n).run("import snapshot.json")),
    ("A file of facts, or a proof", |it, n| it.sparse("facts", "{", n).run("fact load facts")),
    ("A file of intake answers", |it, n| it.with("answers", text(n)).run("intake answers")),
    ("One biometric sample, in a file of any size", |it, n| it.samples(format!("{{{}", text(2 * n)))),
    ("Elements in an Apple Health export", |it, n| it.samples("<HealthData>".repeat(n))),
    ("What its zip unpacks to", |it, _| it.samples(data("found/samples/bomb.zip"))),
    ("A hook event", |it, n| it.sparse("stdin", "{", n).run("hook")),
    ("An MCP message on standard input", |it, n| it.sparse("stdin", "{", n).run("mcp")),
    ("A file of a forecast model", large_model),
    ("A side of a frame", |it, n| frame(it, n, 1)),
    ("A studio's policy", |it, n| it.sparse("policy.json", "{", n).run("houdini store .")),
    ("Memories, exchanges or queries from one generator", |it, n| it.scene(format!("Memories(count: {n})"))),
    ("Vector values from one generator", |it, n| it.scene(format!("Memories(count: {}, dimension: 1000)", n.div_ceil(1000)))),
    ("`Sessions`", |it, n| it.scene(format!("Sessions(count: {n}, exchanges: 1, every: 1)"))),
    ("`Trajectories`", |it, n| it.scene(format!("Trajectories(count: {n})"))),
    ("The points of a sweep", |it, n| it.run(&format!("sweep a.ron --set memory.max_entities=1..{n}"))),
    ("An input's time, ahead of the clock", days_ahead),
    ("A memory's text", |it, n| it.scene(format!("Remember(text: {:?})", text(n)))),
    ("The same, on standard input", |it, n| it.with("stdin", text(n)).run("remember -")),
    ("A vector", |it, n| it.scene(format!("Remember(text: \"a\", vector: [{}])", "1.0,".repeat(n)))),
    ("The tags given to the tool `store`", |it, n| it.store(vec![text(1); n])),
    ("One of those tags", |it, n| it.store(vec![text(n)])),
    ("The signal `domain`", |it, n| it.scene(format!("Session(name: \"a\"), Prompt(signals: (domain: {:?}))", text(n)))),
    ("A fact's subject, key or source", |it, n| it.fact(&text(n), "a", "a")),
    ("A fact's scope", |it, n| it.fact("a", &text(n), "a")),
    ("A fact's value, as JSON", |it, n| it.fact("a", "a", &text(n - 2))),
    ("The opinions about one subject", opinions),
    ("Each text of a claim, verdict or safeguard", |it, n| it.run_with("claim add question", &[&text(n)])),
    ("A model's output for `claim keep`", |it, n| it.with("stdin", text(n)).run("claim keep")),
    ("Each list in that output", |it, n| it.with("stdin", json!({"core_memory": {"facts": vec!["a"; n]}}).to_string()).run("claim keep")),
    ("The text of a ledger entry", |it, n| it.run_with("ledger add a --verified-by b", &[&*format!("--set=probe={}", text(n.div_ceil(16))); 16])),
    ("A prompt, with `system` and `context`", |it, n| it.with("stdin", text(n)).run("chat")),
];

/// Rows that quote nothing: the words that show the limit was met, and how to meet it.
#[rustfmt::skip]
const UNQUOTED: &[(&str, &str, fn(&Desk, usize) -> Outcome)] = &[
    ("A frame", "134 million in all", |it, n| frame(it, 16_384, n.div_ceil(16_384))),
    ("Brackets in a record that is shrunk", "too large or too deeply nested", |it, n| long_record(it, nested(n - 1))),
    ("Verdicts in one call", "give at most 1000 at once", verdicts),
    ("The answer to an inquiry", "from 1 to 2000 bytes", answer),
    ("The topic of a boundary", "from 1 to 200 bytes", |it, n| it.run_with("inquiry boundaries --topic", &[&text(n)])),
    ("A call's arguments, as JSON", "over the limit of 4194304 bytes", arguments),
    ("The steps of a batch", "at most 1000 steps", batch),
];

/// For each row that quotes nothing, the crate, file and name of its constant.
#[rustfmt::skip]
const CONSTANTS: &[(&str, &str)] = &[
    ("A table or packed array in a `.usdc` file", "usd binary/limits MOST_ITEMS"),
    ("The values in its dictionaries, time samples and references", "usd binary/limits MOST_NESTED"),
    ("Those in one dictionary, or in one attribute's time samples", "usd binary/limits MOST_IN_ONE"),
    ("The nodes of a forecast model", "forecast trees MAX_NODES"),
    ("One of its trees", "forecast trees MAX_DEPTH"),
    ("A frame", "frames image MOST_PIXELS"),
    ("A block of an EXR file, unpacked", "frames read_exr LARGEST_BLOCK"),
    ("A line that is parsed whole", "transcript lines LONG_LINE"),
    ("Each end of a string, on shrinking", "transcript shrink STRING_END"),
    ("A list of tool output over 1 MiB, on shrinking", "transcript shrink MEMBERS"),
    ("A record after shrinking", "transcript shrink RECORD_BYTES"),
    ("Brackets in a record that is shrunk", "transcript shrink DEPTH"),
    ("The text kept of a prompt", "transcript text PROMPT_LIMIT"),
    ("The text kept as a memory", "transcript text KEEP_LIMIT"),
    ("The excerpt of an error", "transcript text EXCERPT_LIMIT"),
    ("A command, path, query or name", "transcript text TARGET_LIMIT"),
    ("Verdicts in one call", "cortexel reflecting/verification/operation MOST_VERDICTS"),
    ("The answer to an inquiry", "cortexel reflecting/inquiry/mod MOST_ANSWER_BYTES"),
    ("The topic of a boundary", "cortexel reflecting/inquiry/mod MOST_TOPIC_BYTES"),
    ("A call's arguments, as JSON", "cortexel acting/assess MOST_ARGUMENT_BYTES"),
    ("The steps of a batch", "cortexel acting/assess MOST_STEPS"),
    ("Calls within calls", "cortexel acting/submit MOST_DEPTH"),
    ("A picture in a tool's result", "cortexel turns/tools MOST_IMAGE_BYTES"),
    ("A model's reply", "llm lib MAX_REPLY_BYTES"),
    ("The blocks of a reply", "llm draft MAX_BLOCKS"),
    ("The edits of one call", "houdini validate MOST_OPS"),
    ("A name or path in a call", "houdini arguments MOST_NAME_BYTES"),
    ("The name of a new node", "houdini validate MOST_NAME_BYTES"),
    ("The frames of a render job", "houdini tools/render/job MOST_FRAMES"),
    ("The frames of a render through TOPs", "houdini tools/tops/renders MOST_FRAMES"),
    ("The variations of a wedge", "houdini tools/tops/wedge MOST_VARIATIONS"),
    ("The COP cooks of one call", "houdini tools/cops/images MOST_COOKS"),
    ("A page of Houdini's help", "houdini tools/knowledge/help MOST_PAGE_BYTES"),
    ("Commands pending on one WebSocket", "socket connection MOST_PENDING"),
    ("Turns waiting in one session", "cortexel turns/conversation MOST_QUEUED"),
    ("Notices waiting in one session", "cortexel turns/conversation MOST_NOTICES"),
    ("Tools and turns running at once", "cortexel acting/workers MOST_THREADS"),
    ("Cook monitors", "houdini tools/tops/monitor MOST_MONITORS"),
];

#[test]
fn input_past_a_limit_is_refused_in_the_words_of_the_page() {
    let rows = rows();
    let quoting = rows.values().filter(|it| it.refusal.is_some());
    assert_eq!(quoting.count(), COMMANDS.len());
    for (input, command) in COMMANDS {
        let Row { limit, written, refusal } = rows.get(*input).expect(input);
        let given = |size| command(&Desk(tempfile::tempdir().unwrap()), size);
        let ((has_failed, printed), refusal) = (given(limit + 1), refusal.as_ref().expect(input));
        assert!(has_failed && printed.contains(refusal), "{input}: {printed}");
        // The page's number is the code's if the refusal has it, or else if so much is let through.
        let is_the_limit = |word: &str| word == written || word == limit.to_string();
        let is_right = refusal.split(' ').any(is_the_limit) || !given(*limit).1.contains(refusal);
        assert!(is_right, "{input}: the limit is lower than the page says");
    }
}

#[test]
fn input_past_a_limit_that_quotes_nothing_is_refused_too() {
    let rows = rows();
    for (input, words, command) in UNQUOTED {
        let (_, printed) = command(&Desk(tempfile::tempdir().unwrap()), rows[*input].limit + 1);
        assert!(printed.contains(words), "{input}: {printed}");
    }
}

#[test]
fn a_small_binary_layer_that_stands_for_billions_of_values_is_refused_within_the_caps() {
    let desk = Desk(tempfile::tempdir().unwrap());
    desk.with("a.usdc", data("found/usdc/doubling-dictionaries.usdc"));
    let (has_failed, printed) = desk.run("run a.usdc");
    assert!(has_failed && printed.contains("limit of 1 million values"), "{printed}");
}

fn constant(file: &Path, name: &str) -> Option<usize> {
    let source = fs::read_to_string(file).ok()?;
    let (_, rest) = source.split_once(&format!("const {name}: "))?;
    let value = rest.split_once(" = ")?.1.split_once(';')?.0.replace('_', "");
    let (number, shift) = value.split_once(" << ").unwrap_or((&value, "0"));
    Some(number.parse::<usize>().ok()? << shift.parse::<u32>().ok()?)
}

#[test]
fn every_other_limit_of_the_page_is_the_constant_in_the_code() {
    let in_the_code = |&(input, place): &(&str, &str)| {
        let [within, file, name] = Vec::from_iter(place.split(' '))[..] else { panic!("{place}") };
        let file = repository().join(format!("crates/{within}/src/{file}.rs"));
        (input.to_owned(), constant(&file, name).expect(place))
    };
    let others = rows().into_iter().filter(|it| it.1.refusal.is_none());
    let on_the_page = BTreeMap::from_iter(others.map(|(input, row)| (input, row.limit)));
    assert_eq!(on_the_page, CONSTANTS.iter().map(in_the_code).collect());
}
