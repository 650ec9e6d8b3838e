//! No world is searched with the vectors of two models.

use cortexel::{NewMemory, VectorCounts, Vectors};

use super::{
    moneta::{row, store},
    *,
};

fn wanting(vectors: Vectors) -> ImportOptions {
    ImportOptions { vectors, ..ImportOptions::default() }
}

#[test]
fn text_is_embedded_on_request_or_in_a_world_of_text() {
    let of_text = runtime();
    of_text.deposit("The rim light stays warm").unwrap();
    for (runtime, vectors) in [(runtime(), Vectors::Reembed), (of_text, Vectors::Auto)] {
        assert_eq!(
            import_with(&runtime, data("moneta_store"), wanting(vectors)).vectors.embedded,
            31
        );
        let hit = runtime.query("the tide comes in", 1).unwrap().remove(0).memory;
        let row = &json("moneta_store/snapshot.json")["rows"][0];
        assert_eq!(hit.payload, row["payload"]);
        assert_eq!(serde_json::json!(hit.details.unwrap().original_vector), row["semantic_vector"]);
    }
}

#[test]
fn another_model_of_the_embedders_length_is_not_mistaken_for_it() {
    let store = store(&[row(1, "low fog", &[1.0; 384])]);
    let by_text = runtime();
    assert_eq!(import(&by_text, &store).vectors.embedded, 1);
    let embedded = cortexel::Embedder::Hash.embed("low fog").unwrap();
    assert!(by_text.query(embedded.values(), 1).unwrap()[0].relevance > 0.999);

    let by_vector = runtime();
    assert_eq!(import_with(&by_vector, &store, wanting(Vectors::Keep)).vectors.kept, 1);
    assert_eq!(import(&by_vector, data("synapse_store")).vectors.missing, 30);
    let hits = by_vector.query(&[1.0; 384], 50).unwrap();
    assert!(hits.len() == 1 && hits[0].relevance > 0.999);
}

#[test]
fn a_world_of_a_callers_vectors_takes_those_of_its_length_only() {
    for (length, kept, missing) in [(8, 31, 0), (3, 0, 31)] {
        let runtime = runtime();
        runtime.deposit(NewMemory::new("mine").embedding(vec![1.0; length])).unwrap();
        assert!(
            refusal(&runtime, data("moneta_store"), wanting(Vectors::Reembed))
                .contains("new store")
        );
        let report = import(&runtime, data("moneta_store"));
        assert_eq!(report.vectors, VectorCounts { kept, embedded: 0, missing });
        assert_eq!(runtime.memory_count().unwrap(), 32);
    }
}

#[test]
fn vectors_cannot_be_kept_beside_embedded_text() {
    let (runtime, store) = (runtime(), store(&[row(1, "low fog", &[1.0; 384])]));
    runtime.deposit("The rim light stays warm").unwrap();
    assert!(refusal(&runtime, &store, wanting(Vectors::Keep)).contains("another model"));
}
