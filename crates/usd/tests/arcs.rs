//! Arcs that branch and rejoin are refused, whatever their kind, and ordinary ones are not.

use std::fs;

use cortexel_usd::{Prim, UsdError, read_stage};

/// Writes the layers as `0.usda`, `1.usda` and so on, and reads the first.
fn stage(layers: impl IntoIterator<Item = String>) -> Result<Vec<Prim>, UsdError> {
    let folder = tempfile::tempdir().unwrap();
    for (number, body) in layers.into_iter().enumerate() {
        let path = folder.path().join(format!("{number}.usda"));
        fs::write(path, format!("#usda 1.0\n{body}")).unwrap();
    }
    read_stage(folder.path().join("0.usda"))
}

/// Each level has the prims A and B, which `prim` ties to both of the next level.
fn lattice(levels: usize, prim: impl Fn(&str, usize) -> String) -> Vec<String> {
    let level = |it| prim(&format!("A{it}"), it + 1) + &prim(&format!("B{it}"), it + 1);
    let last = ["A", "B"].map(|it| format!("def \"{it}{levels}\" {{\n def \"In\" {{}}\n}}\n"));
    (0..levels).map(level).chain([last.concat()]).collect()
}

fn within(arc: &str) -> impl Fn(&str, usize) -> String {
    move |name, next| format!("def \"{name}\" ({arc} = [</A{next}>, </B{next}>]) {{}}\n")
}

#[test]
fn a_lattice_loads_while_it_is_small_and_is_refused_when_it_is_not() {
    let across = |name: &str, next| {
        format!(
            "def \"{name}\" (payload = [@{next}.usda@</A{next}>, @{next}.usda@</B{next}>]) {{}}\n"
        )
    };
    let in_a_variant = |name: &str, next| {
        let variant = format!("\"on\" (references = [</A{next}>, </B{next}>]) {{}}");
        let metadata = "variants = {string v = \"on\"}\n prepend variantSets = \"v\"";
        format!("def \"{name}\" ({metadata}) {{\n variantSet \"v\" = {{\n{variant}\n}}\n}}\n")
    };
    let kinds: [&dyn Fn(usize) -> Vec<String>; 6] = [
        &|levels| vec![lattice(levels, within("references")).concat()],
        &|levels| vec![lattice(levels, within("inherits")).concat()],
        &|levels| vec![lattice(levels, within("specializes")).concat()],
        &|levels| vec![lattice(levels, in_a_variant).concat()],
        &|levels| lattice(levels, across),
        // Behind a default prim, and on an ancestor of the target.
        &|levels| {
            let root = "def \"A0\" (references = @1.usda@) {}\n".to_owned();
            let door = "(defaultPrim = \"Door\")\ndef \"Door\" (references = </A0/In>) {\n def \"In\" {}\n}\n";
            vec![root, door.to_owned() + &lattice(levels, within("references")).concat()]
        },
    ];
    for (kind, layers) in kinds.iter().enumerate() {
        assert!(stage(layers(4)).unwrap().iter().any(|it| it.path == "/A0/In"), "{kind}");
        let refusal = stage(layers(40)).unwrap_err();
        assert!(refusal.message.contains("limit of 2000 arcs"), "{kind}: {refusal}");
        assert_eq!(refusal.prim.as_deref(), Some("/A0"), "{kind}");
    }
}

#[test]
fn variants_that_are_not_selected_do_not_count() {
    let variant = |it| format!("\"v{it}\" (references = </Shape>) {{}}\n");
    let variants = String::from_iter((0..2100).map(variant));
    let metadata = "variants = {string v = \"v7\"}\n prepend variantSets = \"v\"";
    let tree = format!("def \"Tree\" ({metadata}) {{\n variantSet \"v\" = {{\n{variants}}}\n}}\n");
    let prims = stage([tree + "class \"Shape\" {\n def \"Leaf\" {}\n}\n"]).unwrap();
    assert_eq!(Vec::from_iter(prims.iter().map(|it| &*it.path)), ["/Tree", "/Tree/Leaf"]);
}

#[test]
fn sublayers_that_multiply_behind_a_reference_are_refused() {
    let pair = |it: usize| {
        let next = it + 1 + it % 2;
        format!("(subLayers = [@{next}.usda@, @{}.usda@])\ndef \"A\" {{}}\n", next + 1)
    };
    let root = "def \"A\" (references = @1.usda@</A>) {}\n".to_owned();
    let layers = [root].into_iter().chain((1..=80).map(pair)).chain([String::new(), String::new()]);
    let refusal = stage(layers).unwrap_err();
    assert!(refusal.message.contains("limit of 20000 sublayers"), "{refusal}");
}

#[test]
fn what_a_stronger_layer_overrides_does_not_count() {
    let variants =
        "\"high\" (references = @2.usda@</A0>) {}\n\"low\" (references = @2.usda@</A40>) {}";
    let asset = format!(
        "def \"Tree\" (variants = {{string lod = \"high\"}}\n prepend variantSets = \"lod\") {{\n\
         variantSet \"lod\" = {{\n{variants}\n}}\n}}\n\
         def \"Rock\" (references = @2.usda@</A0>) {{}}\n"
    );
    for rock in ["references = @2.usda@</A40>", "delete references = @2.usda@</A0>"] {
        let shot = format!(
            "(subLayers = [@1.usda@])\nover \"Tree\" (variants = {{string lod = \"low\"}}) {{}}\n\
             over \"Rock\" ({rock}) {{}}\n"
        );
        let prims =
            stage([shot, asset.clone(), lattice(40, within("references")).concat()]).unwrap();
        assert!(prims.iter().any(|it| it.path == "/Tree/In"), "{rock}");
    }
}

#[test]
fn a_lattice_is_found_where_it_was_relocated_to() {
    let shot =
        "(relocates = {</X/Rig>: </X/Anim>})\ndef \"X\" (references = @1.usda@</Asset>) {}\n";
    let asset = "def \"Asset\" {\n def \"Rig\" {\n def \"K\" (references = </A0>) {}\n}\n}\n";
    let refusal =
        stage([shot.to_owned(), asset.to_owned() + &lattice(40, within("references")).concat()])
            .unwrap_err();
    assert!(refusal.message.contains("limit of 2000 arcs"), "{refusal}");
}

#[test]
fn sublayers_that_all_name_each_other_are_refused() {
    let layer = |own| {
        let others = (0..12).filter(|&it| it != own).map(|it| format!("@{it}.usda@"));
        format!("(subLayers = [{}])\n", Vec::from_iter(others).join(", "))
    };
    let refusal = stage((0..12).map(layer)).unwrap_err();
    assert!(refusal.message.contains("sublayers form a cycle"), "{refusal}");
}
