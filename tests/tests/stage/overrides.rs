//! What a TD writes in a stronger layer takes effect.

use cortexel::{MemoryState, NewMemory, memory::vector_of};

use super::*;

const LONG: &str = "Notes from dailies on Tuesday, with the director on the phone. The harbour mist \
    hides the lighthouse. Thin the mist near the harbour wall. The lighthouse must always read.";
const GIST: &str = "The harbour mist hides the lighthouse.";

fn over(id: Id, metadata: &str, body: &str) -> String {
    in_memories(&format!("over \"Memory_{id}\" ({metadata}) {{\n{body}\n}}"))
}

fn overridden(runtime: &Runtime, body: &str) -> Runtime {
    load(&stronger_layer(&exported(runtime, true).0, body)).unwrap()
}

#[test]
fn a_float_floor_pins_an_archived_memory() {
    let (runtime, clock) = runtime();
    let id = runtime.deposit("Deliver in ACEScg").unwrap();
    consolidate(&runtime, &clock, "time passes");
    assert_eq!(runtime.get(id).unwrap().unwrap().state, MemoryState::Archived);
    let body = over(id, "", "float protectedFloor = 0.9\ncustom color3f tint = (1, 0, 0)");
    let memory = overridden(&runtime, &body).get(id).unwrap().unwrap();
    assert_eq!((memory.protected_floor, memory.state), (0.9, MemoryState::Volatile));
}

#[test]
fn composition_serves_the_best_text_that_survives() {
    let (runtime, clock) = runtime();
    let id = consolidate(&runtime, &clock, LONG);
    let payload = |runtime: &Runtime| runtime.get(id).unwrap().unwrap().payload.clone();
    let select = over(id, "variants = { string fidelity = \"gist\" }", "");
    assert_eq!(payload(&overridden(&runtime, &select)), GIST);
    assert_eq!(overridden(&runtime, "").get(id).unwrap().unwrap().gist, None);

    let (folder, root) = exported(&runtime, false);
    let layer = folder.path().join("world.layers/cortex_2026_05_31.usda");
    let detail = format!("string payload = \"{LONG}\"");
    fs::write(&layer, fs::read_to_string(&layer).unwrap().replace(&detail, "")).unwrap();
    assert_eq!(payload(&load(&root).unwrap()), GIST);

    runtime.set_gist(id, "Less mist").unwrap();
    assert_eq!(payload(&overridden(&runtime, &select)), "Less mist");
}

#[test]
fn new_text_is_embedded_unless_the_vector_was_the_callers() {
    let (runtime, _) = runtime();
    let ours = runtime.deposit("The key is tungsten").unwrap();
    let theirs = runtime.deposit(NewMemory::new("The fill is off").embedding([1.0; 384])).unwrap();
    let reword = |id| overridden(&runtime, &over(id, "", "string payload = 'Render the ocean'"));
    let embedded = cortexel::Embedder::Hash.embed("Render the ocean").unwrap();
    let vector = |world: &_| vector_of(world, ours.entity(world)?).map(<[f32]>::to_vec);
    assert_eq!(reword(ours).read(vector).unwrap().unwrap(), embedded.values());
    let hit = reword(theirs).query(&[1.0; 384], 1).unwrap().remove(0);
    assert!(hit.id == theirs && hit.score > 0.999, "{hit:?}");
}

#[test]
fn a_memory_needs_only_a_payload_and_a_copy_needs_only_a_reference() {
    let (runtime, _) = runtime();
    let first = runtime.deposit(NewMemory::new("The key is tungsten").floor(0.5)).unwrap();
    let body = format!(
        "def CortexelMemory \"Copy\" (references = </Cortexel/Memories/Memory_{first}>) {{}}
        def \"Note\" {{ string payload = \"Cache the ocean\"
            string[] details:links:target = [\"a\", \"b\"] }}"
    );
    let loaded = overridden(&runtime, &in_memories(&body));
    loaded.deposit("Later").unwrap();
    let all = loaded.memories().unwrap();
    let seen: Vec<_> = all.iter().map(|it| (it.payload.as_str(), it.protected_floor)).collect();
    let key = ("The key is tungsten", 0.5);
    assert_eq!(seen, [key, ("Cache the ocean", 0.0), key, ("Later", 0.0)]);
    assert_eq!((all[0].id, all[1].utility, all[1].state), (first, 1.0, MemoryState::Volatile));
    assert_eq!(all[1].details.as_ref().unwrap().links[1].target, "b");
    assert_eq!(loaded.query("ocean cache", 1).unwrap()[0].id, all[1].id);
}

#[test]
fn the_shipped_scene_does_what_its_comments_say() {
    let open = |name| load(&in_repository("scenes/td_override").join(name)).unwrap();
    let (base, shot) = (open("base.usda"), open("shot.usda"));
    let find = |runtime: &Runtime, text: &str| {
        runtime.memories().unwrap().into_iter().find(|memory| memory.payload.contains(text))
    };
    assert_eq!(find(&base, "5600 K").unwrap().protected_floor, 0.0);
    assert_eq!(find(&shot, "5600 K").unwrap().protected_floor, 0.9);
    assert!(find(&base, "on the phone").is_some() && find(&shot, "on the phone").is_none());
    assert_eq!(find(&shot, "mist").unwrap().payload, GIST);
    assert!(find(&base, "room 2").is_some() && find(&shot, "room 2").is_none());
    assert_eq!(find(&shot, "ACEScg").unwrap().protected_floor, 0.9);
    assert!(find(&shot, "ocean cache").is_some() && find(&shot, "frame 1012").is_some());
    assert_eq!(shot.settings().unwrap()["memory.half_life_seconds"], DAY);
}
