//! The short cut for plain leaves agrees with full composition.

use std::fs;

use cortexel_usd::{Prim, read_stage};

const WEAK: &str = r#"#usda 1.0
def "Set" {
    def "Key" (EXTRA variants = { string look = "day"; string base = "on" }
        prepend variantSets = ["look", "base"]) {
        int local = 1
        variantSet "look" = { "day" { int a = 1 } "night" { int a = 2; int b = 2; int local = 2 } }
        variantSet "base" = { "on" { int a = 3; int b = 3; int c = 3 } }
    }
    def "Off" (EXTRA) { int a = 1 }
}
class "Rig" { def "Fill" (EXTRA) { int a = 1; int b = 1 } }
def "Copy" (references = </Rig>) { over "Fill" (EXTRA) { int a = 2 } }
def "Instance" (references = </Rig> instanceable = true) { over "Fill" (EXTRA) { int a = 2 } }
"#;

const STRONG: &str = r#"#usda 1.0
(subLayers = [@./weak.usda@])
over "Set" {
    over "Key" (EXTRA variants = { string look = "night" }) {
        variantSet "look" = { "night" { int b = 4 } }
    }
    over "Off" (EXTRA active = false) {}
    over "Nothing" (EXTRA) { int a = 1 }
}
"#;

#[test]
fn metadata_that_forces_full_composition_changes_no_value() {
    let folder = tempfile::tempdir().unwrap();
    let read = |extra| {
        fs::write(folder.path().join("weak.usda"), WEAK.replace("EXTRA", extra)).unwrap();
        fs::write(folder.path().join("root.usda"), STRONG.replace("EXTRA", extra)).unwrap();
        read_stage(folder.path().join("root.usda")).unwrap()
    };
    let prims: Vec<Prim> = read("");
    assert_eq!(prims, read("doc = 'not plain'"));
    let value = |path, name| prims.iter().find(|it| it.path == path)?.value(name)?.as_i64();
    assert_eq!(
        ["local", "a", "b", "c"].map(|name| value("/Set/Key", name)),
        [1, 2, 4, 3].map(Some)
    );
    assert_eq!([value("/Copy/Fill", "a"), value("/Instance/Fill", "a")], [Some(2), Some(1)]);
    assert_eq!([value("/Set/Off", "a"), value("/Set/Nothing", "a")], [None, None]);
}
