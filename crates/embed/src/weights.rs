//! The installed model: one file of aligned little-endian floats, laid out as [`Weights`], and then
//! the vocabulary, a piece a line. Being aligned, it is used where it is mapped.

use std::{fs::File, io::ErrorKind, path::Path};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use rten_onnx::onnx::ModelProto;

use crate::{
    EmbedError,
    linear::{Linear, PANEL, in_panels},
};

pub(crate) const WIDTH: usize = 384;
pub(crate) const INNER_WIDTH: usize = 1536;
const PIECES: usize = 30_522;
const POSITIONS: usize = 512;
const LAYERS: usize = 6;

pub(crate) type Row = [f32; WIDTH];

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Weights {
    pub pieces: [Row; PIECES],
    pub positions: [Row; POSITIONS],
    pub segments: [Row; 2],
    pub norm: Norm,
    pub layers: [Layer; LAYERS],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Layer {
    pub query: Linear<WIDTH, { WIDTH / PANEL }>,
    pub key: Linear<WIDTH, { WIDTH / PANEL }>,
    pub value: Linear<WIDTH, { WIDTH / PANEL }>,
    pub merge: Linear<WIDTH, { WIDTH / PANEL }>,
    pub merge_norm: Norm,
    pub widen: Linear<WIDTH, { INNER_WIDTH / PANEL }>,
    pub narrow: Linear<INNER_WIDTH, { WIDTH / PANEL }>,
    pub narrow_norm: Norm,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Norm {
    pub scale: Row,
    pub bias: Row,
}

// SAFETY: it is `repr(C)` and holds nothing but `f32`s at any depth, so it has no padding and any
// bits are valid. The derive cannot see that through `Linear`'s parameters.
#[allow(unsafe_code)]
unsafe impl Zeroable for Weights {}
// SAFETY: as above.
#[allow(unsafe_code)]
unsafe impl Pod for Weights {}

/// The published names of a layer's parts, in the order of [`Layer`].
const LAYER_PARTS: [&str; 8] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
];

/// The file to install, from the published ONNX graph and `tokenizer.json`.
pub(crate) fn convert(onnx: &[u8], tokenizer: &[u8]) -> Option<Vec<u8>> {
    let graph = ModelProto::parse_buf(onnx).ok()?.graph?;
    let tables = ["word", "position", "token_type"];
    let mut names = Vec::from(tables.map(|it| format!("embeddings.{it}_embeddings.weight")));
    let layers =
        (0..LAYERS).flat_map(|layer| LAYER_PARTS.map(|it| format!("encoder.layer.{layer}.{it}")));
    for part in ["embeddings.LayerNorm".to_owned()].into_iter().chain(layers) {
        // A matrix has no name of its own, but the node that multiplies by it has.
        let product =
            Some(format!("/{}/MatMul", part.replace('.', "/").replace("layer/", "layer.")));
        names.push(match graph.node.iter().find(|node| node.name == product) {
            Some(node) => node.input.get(1)?.clone(),
            None => format!("{part}.weight"),
        });
        names.push(format!("{part}.bias"));
    }
    let mut file = Vec::with_capacity(onnx.len() + tokenizer.len());
    for name in names {
        let tensor = graph.initializer.iter().find(|it| it.name.as_ref() == Some(&name))?;
        let values = tensor.raw_data.as_ref()?.take();
        match tensor.dims[..] {
            [_, columns] if name.contains("MatMul") => {
                in_panels(&values, columns as usize).for_each(|it| file.extend_from_slice(it));
            }
            _ => file.extend_from_slice(&values),
        }
    }

    let tokenizer = serde_json::from_slice::<serde_json::Value>(tokenizer).ok()?;
    let mut pieces = Vec::from_iter(tokenizer["model"]["vocab"].as_object()?);
    pieces.sort_by_key(|(_, number)| number.as_u64());
    for (piece, _) in pieces {
        file.extend(piece.bytes().chain([b'\n']));
    }
    Some(file)
}

/// An installed model, mapped into memory.
pub(crate) struct ModelFile(Mmap);

impl ModelFile {
    pub(crate) fn open(path: &Path) -> Result<Self, EmbedError> {
        let file = File::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => EmbedError::NotInstalled(path.into()),
            _ => EmbedError::at(path)(error),
        })?;
        // SAFETY: a pull replaces the file by renaming another over it, and never writes in place.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) };
        bytes.map(Self).map_err(EmbedError::at(path))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The vocabulary, unless the file is cut short or overgrown.
    pub(crate) fn pieces(&self) -> Option<Vec<&str>> {
        let lines = str::from_utf8(self.0.get(size_of::<Weights>()..)?).ok()?.strip_suffix('\n')?;
        Some(Vec::from_iter(lines.split('\n'))).filter(|pieces| pieces.len() == PIECES)
    }

    /// Only for a file that has [`Self::pieces`].
    pub(crate) fn weights(&self) -> &Weights {
        bytemuck::from_bytes(&self.0[..size_of::<Weights>()])
    }
}
