//! A wrong stage is an error that says where, and loads nothing.

use cortexel::{Error, Signals, UsdError};

use super::*;

fn refusal(path: &Path) -> UsdError {
    let runtime = Runtime::in_memory().unwrap();
    let before = runtime.state_hash().unwrap();
    let Err(Error::Usd(error)) = runtime.load_stage(path) else {
        panic!("no fault of USD in {:?}", fs::read_to_string(path));
    };
    assert_eq!(runtime.state_hash().unwrap(), before);
    error
}

#[test]
fn a_wrong_attribute_names_its_layer_and_prim() {
    let (runtime, _) = runtime();
    let id = runtime.deposit("The key is tungsten").unwrap();
    let (folder, _) = exported(&runtime, true);
    for (line, message) in [
        ("string utility = \"high\"", "utility must be of the type double"),
        ("double[] utility = [1]", "utility must be of the type double"),
        ("float3 utility = (1, 1, 1)", "utility must be of the type double"),
        ("double protectedFloor = 1.5", "protectedFloor is 1.5, but its most is 1"),
        ("double utility = nan", "out of range"),
        ("double created = -1", "is not a time"),
        ("int attendedCount = -1", "its least is 0"),
        ("double attendedCount = 1.5", "uint64"),
        ("uint64 ordinal = 18446744073709551615", "ordinal must be"),
        ("token state = \"frozen\"", "none of volatile"),
        ("string payload = \" \"", "payload is wrong"),
        ("string payload = None", "payload is wrong"),
        ("double protectedFlor = 1", "protectedFlor is unknown"),
        ("double utility.timeSamples = { 1: 0.5 }", "time samples"),
        ("float[] vector = [1, 2]", "of 384 values"),
        ("float[] vector = [0, 0]", "vector is wrong"),
        ("int64 details:links:_count = 9000000000", "out of range"),
        (
            "string[] details:links:target = ['a', 'b']\nstring[] details:links:reason = ['c']",
            "too few",
        ),
        ("double utility = = 1", "cannot parse"),
    ] {
        let body = in_memories(&format!("over \"Memory_{id}\" {{\n{line}\n}}"));
        let error = refusal(&stronger_layer(&folder, &body));
        assert!(error.message.contains(message), "{line}: {error}");
        assert!(error.file.ends_with("shot.usda"), "{line}: {error}");
        assert_eq!(error.prim, Some(format!("/Cortexel/Memories/Memory_{id}")), "{line}");
    }
}

#[test]
fn a_wrong_world_is_refused() {
    let (runtime, _) = runtime();
    let id = runtime.deposit("The key is tungsten").unwrap();
    runtime.observe("shot 40", None, Signals::default()).unwrap();
    let session = Runtime::session_id("shot 40");
    let (folder, _) = exported(&runtime, true);
    let agent = |id: u8, parent: u8| {
        format!(
            "def CortexelAgent \"A_{id:032}\" {{ double agent:since = 1; string agent:parent = '{parent:032}' }}"
        )
    };
    let pinned = in_memories("def \"New\" { string payload = 'a'; double protectedFloor = 1 }");
    for (body, message) in [
        ("int formatVersion = 2".to_owned(), "reads up to 1"),
        ("int version:memoryUtility = 2".to_owned(), "reads up to 1"),
        ("over \"Settings\" { double memory:halfLifeSeconds = -1 }".to_owned(), "halfLifeSeconds"),
        (format!("over \"Settings\" {{ int memory:protectedQuota = 0 }}\n{pinned}"), "quota"),
        (
            format!("over \"Sessions\" {{ over \"Session_{session}\" (active = false) {{}} }}"),
            "no active prim",
        ),
        (format!("def CortexelMemory \"Again_{id}\" {{ string payload = 'a' }}"), "the same id"),
        (
            "def CortexelMemroy \"Slip\" { string payload = 'a' }".to_owned(),
            "only a CortexelMemory",
        ),
        ("def CortexelSession \"Bare\" {}".to_owned(), "lacks the attributes"),
        ("def CortexelWorld \"Second\" {}".to_owned(), "one world"),
        (agent(1, 2) + "\n" + &agent(2, 1), "cycle"),
    ] {
        let error = refusal(&stronger_layer(&folder, &body));
        assert!(error.message.contains(message) && error.prim.is_some(), "{body}: {error}");
    }
}

#[test]
fn any_layer_that_is_missing_or_cut_short_is_named() {
    let (folder, root) = exported(&studio_day(), true);
    for (name, text) in texts(folder.path()) {
        let path = folder.path().join(&name);
        fs::write(&path, &text[..text.floor_char_boundary(text.len() / 2)]).unwrap();
        let error = refusal(&root);
        assert!(error.file.ends_with(&name) && error.prim.is_some(), "{name}: {error}");
        fs::remove_file(&path).unwrap();
        assert!(refusal(&root).to_string().contains(&name), "{name}");
        fs::write(&path, text).unwrap();
    }
}

#[test]
fn another_tools_stage_and_a_world_in_use_point_to_import() {
    let (runtime, _) = runtime();
    runtime.deposit("The key is tungsten").unwrap();
    let (folder, root) = exported(&runtime, true);
    assert!(runtime.load_stage(root).unwrap_err().to_string().contains("`import`"));
    let other = folder.path().join("set.usda");
    fs::write(&other, "#usda 1.0\ndef Xform \"Kitchen\" {}\n").unwrap();
    assert!(refusal(&other).message.contains("`import`"));
}
