//! The targets that are files or typed text.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, ensure};
use cortexel::{
    ImportOptions, ImportSource, PlayOptions, Runtime, Scene, Signals, StateHash, Time,
    core::Descriptions,
    forecast::Model,
    reflecting::{
        composition::{Proof, Statement},
        profile::Answers,
    },
    sweep::Grid,
};
use cortexel_frames::{Checker, Image};
use cortexel_houdini::policy::Policy;
use cortexel_transcript::{Options, Tail};

use super::{
    Case, Verdict,
    targets::data,
    world::{self, NOW, live_on},
};

/// The key of the recorded store that is encrypted.
const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// Does `work` to a new world, which then lives on even if the work stopped half-way.
fn in_a_world<T>(case: &Case, work: impl FnOnce(&Runtime) -> cortexel::Result<T>) -> Verdict {
    let runtime = world::empty();
    let outcome = work(&runtime);
    if outcome.is_ok() || runtime.status()?.sessions > 0 {
        live_on(&runtime, case.folder);
    }
    Ok(outcome.map(drop)?)
}

/// Copies all of a folder but the files that are there already.
fn fill(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            fill(&from, &to);
        } else if !to.exists() {
            fs::copy(from, to).unwrap();
        }
    }
}

/// The bytes of a file that `write` makes.
fn written(name: &str, write: impl FnOnce(&Path)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join(name));
    fs::read(folder.path().join(name)).unwrap()
}

pub fn replay(case: &Case) -> Verdict {
    in_a_world(case, |runtime| runtime.replay(&[case.path], &PlayOptions::default()))
}

/// Reads a transcript as it grows, in three parts.
pub fn growing_transcript(case: &Case) -> Verdict {
    let (mut tail, mut events) = (Tail::new(&[], None)?, 0);
    for third in 1..=3 {
        fs::write(case.path, &case.bytes[..case.bytes.len() * third / 3])?;
        let now = NOW + 1e4 * third as f64;
        events += tail.read(&[case.path.into()], now, &Options::default()).events.len();
    }
    (events > 0).then_some(()).context("no events")
}

pub fn recordings() -> Vec<Vec<u8>> {
    let record = |path: &Path| world::lived_in(world::builder().record(path)).close().unwrap();
    vec![written("recording.jsonl", record)]
}

pub fn scene(case: &Case) -> Verdict {
    let scene = Scene::load(case.path)?;
    in_a_world(case, |runtime| runtime.run(&scene, &PlayOptions::default()))
}

/// Every setting, as a preset has it.
pub fn presets() -> Vec<Vec<u8>> {
    let mut settings = world::empty().settings().unwrap();
    settings.retain(|_, value| !value.is_null());
    vec![serde_json::to_vec_pretty(&settings).unwrap()]
}

pub fn preset(case: &Case) -> Verdict {
    let runtime = world::builder().preset(case.path.to_string_lossy()).in_memory()?;
    let scene = Scene::load(data(super::targets::SEEDS).join("scene.ron"))?;
    let _ = runtime.run(&scene, &PlayOptions::default());
    live_on(&runtime, case.folder);
    Ok(())
}

pub fn grid(case: &Case) -> Verdict {
    let text = case.text();
    text.lines().for_each(|line| drop(cortexel::parse_setting(line)));
    ensure!(!Grid::parse(text.lines())?.points().is_empty());
    Ok(())
}

pub fn time(case: &Case) -> Verdict {
    let time: Time = case.text().parse()?;
    assert!((time.to_string().parse::<Time>().unwrap().unix() - time.unix()).abs() < 1e-3);
    Ok(())
}

/// Everything that reads a person's words: terms, dates, tone, secrets and both tokenizers.
pub fn words(case: &Case) -> Verdict {
    use cortexel::embed::MiniLm;
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| world::lived_in(world::builder()));
    static MINILM: LazyLock<Option<MiniLm>> = LazyLock::new(|| MiniLm::installed().ok());

    let text = case.text();
    cortexel::redact(&text);
    cortexel::cognition::Neighbours::default().read(&text);
    MINILM.iter().for_each(|model| assert!(model.tokens(&text).len() <= 256));
    assert!(cortexel::embed::hash_embedding(&text).iter().all(|it| it.is_finite()));
    assert!(RUNTIME.query(text.as_str(), 3)?.iter().all(|hit| hit.score.is_finite()));
    Ok(())
}

pub fn layer(case: &Case) -> Verdict {
    let alone = cortexel_usd::read_layer(case.path).map(drop);
    Ok(cortexel_usd::read_stage(case.path).and(alone)?)
}

pub fn stage(case: &Case) -> Verdict {
    in_a_world(case, |runtime| runtime.load_stage(case.path))
}

pub fn import(case: &Case) -> Verdict {
    import_from(case, case.folder)
}

pub fn import_a_file(case: &Case) -> Verdict {
    import_from(case, case.path)
}

/// The case stands in for one file of a recorded store.
pub fn import_with(case: &Case, store: &str) -> Verdict {
    fill(&data("imports").join(store), case.folder);
    import(case)
}

fn import_from(case: &Case, path: &Path) -> Verdict {
    let key = case.folder.join("key");
    fs::write(&key, KEY)?;
    let options = ImportOptions { key_file: Some(key), verify: true, ..ImportOptions::default() };
    let source = ImportSource::read(path, &options)?;
    in_a_world(case, |runtime| runtime.import_source(source))
}

pub fn samples(case: &Case) -> Verdict {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| world::builder().set("profile.biometrics", true).in_memory().unwrap());

    RUNTIME.erase_biometrics().unwrap();
    let load = RUNTIME.add_biometrics_file(case.path)?.body.load;
    assert!(load.is_none_or(|it| (0.0..=1.0).contains(&it)), "{load:?}");
    Ok(())
}

pub fn answers(case: &Case) -> Verdict {
    let answers = Answers::from_file(case.path)?;
    in_a_world(case, |runtime| runtime.intake(&answers))
}

pub fn facts(case: &Case) -> Verdict {
    let statement = |line| anyhow::Ok(Statement::from_json(&serde_json::from_str(line)?)?);
    let statements = case.text().lines().map(statement).collect::<Result<Vec<_>, _>>()?;
    in_a_world(case, |runtime| runtime.state_facts(&statements))
}

pub fn proofs() -> Vec<Vec<u8>> {
    let runtime = world::lived_in(world::builder());
    let json = serde_json::json!({"subject": "a", "key": "b", "value": 1, "source": "c"});
    runtime.state_facts(&[Statement::from_json(&json).unwrap()]).unwrap();
    vec![serde_json::to_vec_pretty(&runtime.fact_proof(&None, "a", "b").unwrap()).unwrap()]
}

pub fn proof(case: &Case) -> Verdict {
    assert!(!serde_json::from_slice::<Proof>(case.bytes)?.leads_to(&"0".repeat(64)));
    Ok(())
}

pub fn model_output(case: &Case) -> Verdict {
    in_a_world(case, |runtime| runtime.keep_output(&case.text(), None))
}

pub fn forecast_model(case: &Case) -> Verdict {
    static FILES: LazyLock<BTreeMap<String, String>> =
        LazyLock::new(|| Model::built_in().to_json());

    let mut files = FILES.clone();
    files.insert("energy_1.json".into(), case.text());
    let model = Model::from_json(&files)?;
    in_a_world(case, |runtime| {
        runtime.install_forecast_model(&model)?;
        (0..3).try_for_each(|_| runtime.observe("morning", None, Signals::default()).map(drop))
    })
}

pub fn policy(case: &Case) -> Verdict {
    Ok(Policy::read(case.path.into()).map(|it| drop(it.models()))?)
}

pub fn frame(case: &Case) -> Verdict {
    assert!(Checker::default().frame(&Image::open(case.path)?).score.is_finite());
    Ok(())
}

pub fn database(case: &Case) -> Verdict {
    let _ = world::builder().doctor(case.folder);
    world::builder().open_read_only(case.folder)?.report(10)?;
    Ok(())
}

/// One stored value of each type, after its name and a zero. In a store a checksum hides these.
pub fn stored_values() -> Vec<Vec<u8>> {
    let first_of_each = |world: &cortexel::bevy_ecs::world::World| {
        let mut values = BTreeMap::new();
        for description in world.resource::<Descriptions>().iter() {
            description.each(world, &mut |_, part| {
                let mut bytes = [description.name, "\0"].concat().into_bytes();
                description.to_bytes(part, &mut bytes).unwrap();
                let least = values.entry(description.name).or_insert_with(|| bytes.clone());
                *least = bytes.min(least.clone());
            });
        }
        values.into_values().collect()
    };
    world::lived_in(world::builder()).read(first_of_each).unwrap()
}

pub fn stored_value(case: &Case) -> Verdict {
    static TYPES: LazyLock<Descriptions> =
        LazyLock::new(|| world::empty().read(|it| it.resource::<Descriptions>().clone()).unwrap());

    let end = case.bytes.iter().position(|&it| it == 0).context("no name")?;
    let description = TYPES.named(str::from_utf8(&case.bytes[..end])?)?;
    description.to_value(&*description.read_bytes(&case.bytes[end + 1..])?)?;
    Ok(())
}

/// A store with inputs enough for one file of vectors in its cache: its folder, that file, its hash.
static CACHED: LazyLock<(PathBuf, PathBuf, StateHash)> = LazyLock::new(|| {
    let folder = std::env::current_dir().unwrap().join("cached");
    let runtime = world::builder().open(&folder).unwrap();
    let memory = |it| cortexel::NewMemory::new("light").embedding([1.0, it as f32]);
    runtime.deposit_many((0..8).map(memory)).unwrap();
    let pins = "Pin(key:\"a\",floor:0.5),".repeat(4096);
    let remember = "Remember(key:\"a\",text:\"a\",vector:[1.0,1.0])";
    let scene = Scene::parse("pins", &format!("(start:{NOW},script:[{remember},{pins}])"));
    runtime.run(&scene.unwrap(), &PlayOptions::default()).unwrap();
    runtime.checkpoint().unwrap();
    let hash = runtime.state_hash().unwrap();
    runtime.close().unwrap();
    let files = fs::read_dir(folder.join("cache")).unwrap().map(|it| it.unwrap().path());
    let file = files.min().unwrap();
    (folder, file, hash)
});

pub fn cache_files() -> Vec<Vec<u8>> {
    vec![fs::read(&CACHED.1).unwrap()]
}

/// The cache is never trusted, so damage to it changes nothing.
pub fn cache_file(case: &Case) -> Verdict {
    let (folder, file, hash) = &*CACHED;
    fs::write(file, case.bytes)?;
    let runtime = world::builder().open_read_only(folder).unwrap();
    assert_eq!(runtime.state_hash().unwrap(), *hash);
    assert_eq!(runtime.query(&[1.0_f32, 0.0][..], 1).unwrap().len(), 1);
    Ok(())
}
