//! Prims and their values, free of any USD library's types.

use std::{fmt, path::Path, sync::Arc};

use crate::UsdError;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// An integer of any width.
    Int(i128),
    /// A `double`, or a `float` as the decimal that stands for it: `float x = 0.9` gives 0.9.
    Number(f64),
    /// A `string`, `token` or `asset`.
    Text(String),
    /// A `float[]`.
    Floats(Vec<f32>),
    /// Any other array of the above.
    List(Vec<Value>),
    /// A time sample of `None`.
    Blocked,
    /// A tuple, matrix or other type that is not read.
    Other,
}

impl Value {
    /// The text, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The number, if it is one of any type.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Int(number) => Some(number as f64),
            _ => None,
        }
    }

    /// The integer, if it is one that fits.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = *self { number.try_into().ok() } else { None }
    }

    /// The double that has the same shortest decimal as `float`.
    pub fn of_float(float: f32) -> Self {
        Self::Number(zmij::Buffer::new().format(float).parse().unwrap_or(f64::from(float)))
    }
}

/// An attribute that has a value or time samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// Its name, with any namespace.
    pub name: String,
    /// Its type as declared with the strongest opinion, such as `float[]`.
    pub type_name: String,
    /// Whether that declaration says `custom`.
    pub custom: bool,
    /// Its default value, unless it has none or that is blocked.
    pub value: Option<Value>,
    /// The weaker default values that it hides.
    pub overridden: Vec<Value>,
    /// Its time samples in order of time, as their layer has them.
    pub samples: Vec<(f64, Value)>,
    /// The layer with the strongest opinion.
    pub file: Arc<Path>,
}

/// A prim with its attributes.
#[derive(Clone, Debug, PartialEq)]
pub struct Prim {
    /// Its path, such as `/World/Lamp`.
    pub path: String,
    /// Its type, or nothing.
    pub type_name: String,
    /// Its attributes, those of stronger layers first.
    pub attributes: Vec<Attribute>,
    /// The strongest layer that speaks of it.
    pub file: Arc<Path>,
}

impl Prim {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// The default value of the attribute of this name.
    pub fn value(&self, name: &str) -> Option<&Value> {
        self.attribute(name)?.value.as_ref()
    }

    /// A fault in this prim.
    pub fn error(&self, message: impl fmt::Display) -> UsdError {
        UsdError::new(&self.file, message).in_prim(&self.path)
    }
}

/// One file, not composed with any other.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Its sublayers as they are written, strongest first. They need not exist.
    pub sublayers: Vec<String>,
    /// Its prims of any specifier, each before its children. Variants are left out.
    pub prims: Vec<Prim>,
}
