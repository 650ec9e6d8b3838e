//! One test for each thing that `openusd` 0.6 gets wrong by itself.

use std::{collections::BTreeMap, fs, path::Path};

use cortexel_usd::{Prim, Type, UsdError, Usda, Value, read_layer, read_stage, restore_nul};

/// Reads the text both as a layer and as a stage, which must agree.
fn read_text(text: &str) -> Result<Prim, UsdError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap().join("layer.usda");
    fs::write(&path, text).unwrap();
    let composed = read_stage(&path);
    assert_eq!(composed, read_layer(&path).map(|layer| layer.prims));
    composed.map(|mut prims| prims.remove(0))
}

fn read(body: &str) -> Result<Prim, UsdError> {
    read_text(&format!("#usda 1.0\ndef Lamp \"Key\"\n{{\n{body}\n}}\n"))
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

#[test]
fn escapes_are_undone_in_all_four_quotings() {
    for quote in ["\"", "'", "\"\"\"", "'''"] {
        let literal = format!(r#"{quote}a\\b \"\"\" \'\'\' \t\x07f\101\n灯\\{quote}"#);
        let prim = read(&format!("string one = {literal}\nstring[] many = [{literal}]")).unwrap();
        let expected = text("a\\b \"\"\" ''' \t\x07fA\n灯\\");
        assert_eq!(prim.value("one"), Some(&expected));
        assert_eq!(prim.value("many"), Some(&Value::List(vec![expected])));
    }
}

#[test]
fn what_is_written_is_read_back() {
    let hard =
        "\0 ␀ ␛ ␛\0 \u{1}0 \"q\" \\ \r\n \x1bab 🎬 # // /*".to_owned() + &"灯".repeat(400_000);
    let mut usda = Usda::layer(&[]);
    usda.open_prim("def", "Key", &[""; 0]);
    usda.attribute(Type::String, "note", &text(&hard));
    usda.attribute(Type::Double, "third", &Value::Number(1e-7 / 3.0));
    usda.floats("colour", &[0.1, 0.0, -3.0, f32::MAX, 1e-45]);
    usda.close();
    let prim = read_text(&usda.take()).unwrap();
    assert!(restore_nul(prim.value("note").unwrap().as_str().unwrap().to_owned()) == hard);
    assert_eq!(prim.value("third"), Some(&Value::Number(1e-7 / 3.0)));
    assert_eq!(prim.value("colour"), Some(&Value::Floats(vec![0.1, 0.0, -3.0, f32::MAX, 1e-45])));
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let layer = "\u{feff}#usda 1.0 \r\ndef \"Key\" {\r\nstring note = '''a\r\nb\\r\\n'''\r\n}\r\n";
    assert_eq!(read_text(layer).unwrap().value("note"), Some(&text("a\nb\r\n")));
}

#[test]
fn comments_of_every_kind_are_skipped() {
    let prim = read("// it's\n# \"open\n/* { */ int a = 1 // last").unwrap();
    assert_eq!(prim.value("a"), Some(&Value::Int(1)));
}

#[test]
fn time_samples_take_the_declared_type() {
    let body = "double a.timeSamples = { 2: 1, 1: None }\nbool b.timeSamples = { 0: 1, 1: false }";
    let prim = read(body).unwrap();
    assert_eq!(prim.attributes[0].samples, [(1.0, Value::Blocked), (2.0, Value::Number(1.0))]);
    assert_eq!(prim.attributes[1].samples, [(0.0, Value::Bool(true)), (1.0, Value::Bool(false))]);
    let zero =
        read("double a.timeSamples = { 0: -0, }").unwrap().attributes[0].samples[0].1.as_f64();
    assert!(zero.unwrap().is_sign_negative());
}

#[test]
fn unsigned_arrays_and_names_in_any_script_are_read() {
    let prim = read(" uint[] a = [7]\n uint64[] b = [8]\n float x:größe = 0.9").unwrap();
    assert_eq!(prim.value("a"), Some(&Value::List(vec![Value::Int(7)])));
    assert_eq!(prim.value("b"), Some(&Value::List(vec![Value::Int(8)])));
    assert_eq!(prim.value("x:größe"), Some(&Value::Number(0.9)));
}

/// Written by usd-core: `/Key` has `int64 negative = -5`, `int64 large = 4294967291` and
/// `string note = "a\\n"`.
const CRATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/numbers.usdc");

#[test]
fn a_binary_layer_keeps_signs_and_backslashes() {
    for prims in [read_stage(CRATE).unwrap(), read_layer(CRATE).unwrap().prims] {
        assert_eq!(prims[0].value("negative"), Some(&Value::Int(-5)));
        assert_eq!(prims[0].value("large"), Some(&Value::Int(4_294_967_291)));
        assert_eq!(prims[0].value("note"), Some(&text("a\\n")));
    }
}

#[test]
fn a_binary_layer_reads_as_its_text_does() {
    // Written by usd-core, with empty arrays among time samples, and packed arrays of each kind.
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/fuzz/seeds");
    let values = |name| {
        let lamp = read_stage(seeds.join(name)).unwrap().into_iter().find(|it| it.path == "/Lamp");
        let values =
            lamp.unwrap().attributes.into_iter().map(|it| (it.name, (it.value, it.samples)));
        BTreeMap::from_iter(values)
    };
    let binary = values("layer.usdc");
    assert_eq!(binary["tags"].1[0], (1.0, Value::List(Vec::new())));
    assert_eq!(binary["offset"].1[0], (1.0, Value::Int(-5)));
    let Some(Value::List(wide)) = &binary["wide"].0 else { panic!("{binary:?}") };
    assert_eq!(wide[15..], [Value::Int(8), Value::Int(4_000_000_000_000)]);
    for (name, in_text) in values("layer.usda").into_iter().filter(|it| it.1.1.is_empty()) {
        assert_eq!(binary[&name], in_text, "{name}");
    }
}

#[test]
fn a_binary_layer_that_is_cut_short_is_an_error() {
    let (bytes, folder) = (fs::read(CRATE).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("cut.usdc");
    for length in (0..bytes.len()).step_by(13) {
        fs::write(&path, &bytes[..length]).unwrap();
        assert!(read_stage(&path).is_err(), "{length} bytes");
    }
}

#[test]
fn no_damaged_byte_of_a_binary_layer_ends_the_process() {
    let (bytes, folder) = (fs::read(CRATE).unwrap(), tempfile::tempdir().unwrap());
    let path = folder.path().join("damaged.usdc");
    let is_refused = |&place: &usize| {
        let mut damaged = bytes.clone();
        damaged[place] ^= 0x40;
        fs::write(&path, damaged).unwrap();
        read_stage(&path).is_err()
    };
    assert!((0..bytes.len()).filter(is_refused).count() > bytes.len() / 4);
}

#[test]
fn a_fault_names_its_line_and_prim() {
    for fault in ["double a = oops", "string a = \"open", "int a = 1 ?"] {
        let body =
            format!("string s = '''\n'''\ndef \"Rim\" (active = true) {{\n{fault}\nint b\n}}");
        let error = read(&body).unwrap_err();
        assert_eq!((error.line, error.prim.as_deref()), (Some(7), Some("/Key/Rim")), "{error}");
    }
}

#[test]
fn deep_nesting_and_bad_prims_are_errors() {
    for (body, message) in [
        ("def \"A\" {".repeat(100_000), "too deeply"),
        ("def \"A\" {}\ndef \"A\" {}".to_owned(), "twice"),
        ("def \"a b\" {}".to_owned(), "not a prim name"),
    ] {
        assert!(read(&body).unwrap_err().message.contains(message), "{message}");
    }
}

fn compose(folder: &Path, root: &str) -> Result<Vec<Prim>, UsdError> {
    fs::write(folder.join("root.usda"), format!("#usda 1.0\n{root}")).unwrap();
    read_stage(folder.join("root.usda"))
}

#[test]
fn a_reference_beats_a_specialization_in_time_samples() {
    let root = r#"
        class "Base" { double a.timeSamples = { 0: 1 } }
        class "Asset" { double a.timeSamples = { 0: 2 } }
        def "Key" (specializes = </Base> references = </Asset>) {}"#;
    let prims = compose(tempfile::tempdir().unwrap().path(), root).unwrap();
    assert_eq!(prims[0].attributes[0].samples, [(0.0, Value::Number(2.0))]);
}

#[test]
fn faults_of_composition_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("broken.usda"), "#usda 1.0\ndef \"Rim\" {\nint a = }").unwrap();
    for (root, expected) in [
        ("(subLayers = [@./gone.usda@])", "root.usda: cannot find the sublayer @./gone.usda@"),
        ("(subLayers = [@./root.usda@])", "cycle"),
        ("(subLayers = [@./broken.usda@])", "broken.usda:3: </Rim>"),
        ("def \"A\" (payload = @./gone.usda@</B>) {}", "root.usda: </A>: cannot find"),
        ("def \"A\" (references = @./broken.usda@</Rim>) {}", "broken.usda:3: </Rim>"),
        ("def \"A\" (references = </Gone>) {}", "root.usda: </A>"),
        (
            "def \"A\" (references = </B>) {}\ndef \"B\" (references = </A>) {}",
            "</A>: its references",
        ),
    ] {
        let error = compose(folder.path(), root).expect_err(root).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn float_arrays_read_the_same_however_they_are_written() {
    let prim = read(
        "float[] plain = [1, -0.5, 2e-3]\ncustom uniform float[] a:b=[ 1.0,-.5 ,0.002 ]\n\
         float[] lines = [1,\n-0.5, # ]\n0.002,]\nfloat[] other = [7]\nfloat[] none = []\n\
         double[] wide = [0.1]",
    )
    .unwrap();
    for name in ["plain", "a:b", "lines"] {
        assert_eq!(prim.value(name), Some(&Value::Floats(vec![1.0, -0.5, 0.002])), "{name}");
    }
    assert_eq!(prim.value("other"), Some(&Value::Floats(vec![7.0])));
    assert_eq!(prim.value("none"), Some(&Value::Floats(Vec::new())));
    assert_eq!(prim.value("wide"), Some(&Value::List(vec![Value::Number(0.1)])));
    let error = read("float[] good = [1, 2]\nfloat[] bad = [1, 2x]").unwrap_err();
    assert_eq!((error.line, error.prim.as_deref()), (Some(5), Some("/Key")));
}
