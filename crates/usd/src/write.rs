//! Writes `.usda` text straight into a buffer, with no document in between.

use std::{fmt::Write, mem};

use crate::{
    Value,
    nul_symbol::{ESCAPE, NUL},
};

/// The type of an attribute, or of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// `bool`
    Bool,
    /// `int64`
    Int64,
    /// `uint64`
    Uint64,
    /// `float`
    Float,
    /// `double`
    Double,
    /// `string`
    String,
    /// `token`
    Token,
}

impl Type {
    /// Its name in USD.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int64 => "int64",
            Self::Uint64 => "uint64",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Token => "token",
        }
    }
}

/// A stretch of `.usda` text. Stretches can be made side by side and written one after another.
#[derive(Default)]
pub struct Usda {
    text: String,
    depth: usize,
}

impl Usda {
    /// The start of a layer, with these lines of metadata.
    pub fn layer(metadata: &[String]) -> Self {
        let mut usda = Self { text: "#usda 1.0\n(\n".to_owned(), depth: 1 };
        metadata.iter().for_each(|line| usda.line(line));
        usda.depth = 0;
        usda.line(")");
        usda
    }

    /// A stretch inside `depth` open prims.
    pub fn within(depth: usize) -> Self {
        Self { text: String::new(), depth }
    }

    /// The text so far, after which the stretch carries on from empty.
    pub fn take(&mut self) -> String {
        mem::take(&mut self.text)
    }

    /// Opens a prim; `head` is such as `def Scope` or `over`, and `name` is an identifier.
    pub fn open_prim(&mut self, head: &str, name: &str, metadata: &[impl AsRef<str>]) {
        self.text.push('\n');
        self.indent();
        self.text.extend([head, " \"", name, "\""]);
        self.metadata(metadata);
        self.line("{");
        self.depth += 1;
    }

    /// Opens any other block, such as a variant.
    pub fn open(&mut self, head: &str) {
        self.indent();
        self.text.extend([head, " {\n"]);
        self.depth += 1;
    }

    /// Closes the innermost prim or block.
    pub fn close(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.line("}");
    }

    /// An attribute with a default value.
    pub fn attribute(&mut self, kind: Type, name: &str, value: &Value) {
        let is_array = matches!(value, Value::List(_) | Value::Floats(_));
        self.declare(kind, is_array, name, Some(value), &[]);
    }

    /// An attribute with metadata, as a schema declares it.
    pub fn declare(
        &mut self,
        kind: Type,
        is_array: bool,
        name: &str,
        value: Option<&Value>,
        metadata: &[String],
    ) {
        self.name(kind, is_array, name);
        if let Some(value) = value {
            self.text.push_str(" = ");
            push_value(&mut self.text, value);
        }
        self.metadata(metadata);
    }

    /// An attribute that no schema declares.
    pub fn custom(&mut self, kind: Type, name: &str, value: &Value, metadata: &[String]) {
        self.indent();
        let brackets = if matches!(value, Value::List(_) | Value::Floats(_)) { "[]" } else { "" };
        self.text.extend(["custom ", kind.name(), brackets, " ", name, " = "]);
        push_value(&mut self.text, value);
        self.metadata(metadata);
    }

    /// A `float[]` attribute.
    pub fn floats(&mut self, name: &str, values: &[f32]) {
        self.name(Type::Float, true, name);
        self.text.push_str(" = ");
        push_floats(&mut self.text, values);
        self.text.push('\n');
    }

    /// An attribute's time samples, one to a line.
    pub fn samples<'a>(
        &mut self,
        kind: Type,
        is_array: bool,
        name: &str,
        samples: impl IntoIterator<Item = (u64, &'a Value)>,
    ) {
        self.name(kind, is_array, name);
        self.text.push_str(".timeSamples = {\n");
        self.depth += 1;
        for (time, value) in samples {
            self.indent();
            let _ = write!(self.text, "{time}: ");
            push_value(&mut self.text, value);
            self.text.push_str(",\n");
        }
        self.close();
    }

    fn name(&mut self, kind: Type, is_array: bool, name: &str) {
        self.indent();
        self.text.extend([kind.name(), if is_array { "[] " } else { " " }, name]);
    }

    /// Ends a line, after any metadata.
    fn metadata(&mut self, lines: &[impl AsRef<str>]) {
        if lines.is_empty() {
            return self.text.push('\n');
        }
        self.text.push_str(" (\n");
        self.depth += 1;
        lines.iter().for_each(|line| self.line(line.as_ref()));
        self.depth -= 1;
        self.line(")");
    }

    fn line(&mut self, line: &str) {
        self.indent();
        self.text.extend([line, "\n"]);
    }

    fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.text.push_str("    "));
    }
}

/// A string literal on one line; see [`restore_nul`](crate::restore_nul).
pub fn quoted(text: &str) -> String {
    let mut literal = String::new();
    push_quoted(&mut literal, text);
    literal
}

/// An asset path literal.
pub fn asset(path: &str) -> String {
    if path.contains('@') { format!("@@@{path}@@@") } else { format!("@{path}@") }
}

fn push_value(text: &mut String, value: &Value) {
    match value {
        Value::Bool(flag) => text.push_str(if *flag { "true" } else { "false" }),
        Value::Int(number) => drop(write!(text, "{number}")),
        Value::Number(number) if number.is_nan() => text.push_str("nan"),
        Value::Number(number) => push_number(text, zmij::Buffer::new().format(*number)),
        Value::Text(string) => push_quoted(text, string),
        Value::Floats(values) => push_floats(text, values),
        Value::List(values) => push_list(text, values, push_value),
        Value::Blocked | Value::Other => text.push_str("None"),
    }
}

fn push_floats(text: &mut String, values: &[f32]) {
    let mut digits = zmij::Buffer::new();
    push_list(text, values, |text, &value| match value.to_bits() {
        0 => text.push('0'),
        _ if value.is_nan() => text.push_str("nan"),
        _ => push_number(text, digits.format(value)),
    });
}

fn push_number(text: &mut String, digits: &str) {
    text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
}

fn push_list<T>(text: &mut String, items: &[T], mut push: impl FnMut(&mut String, &T)) {
    text.push('[');
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            text.push_str(", ");
        }
        push(text, item);
    }
    text.push(']');
}

fn push_quoted(text: &mut String, string: &str) {
    text.push('"');
    for next in string.chars() {
        match next {
            '"' | '\\' => text.extend(['\\', next]),
            '\n' => text.push_str("\\n"),
            '\r' => text.push_str("\\r"),
            '\t' => text.push_str("\\t"),
            '\0' => text.push(NUL),
            NUL | ESCAPE => text.extend([ESCAPE, next]),
            _ if next.is_ascii_control() => drop(write!(text, "\\x{:02x}", next as u8)),
            _ => text.push(next),
        }
    }
    text.push('"');
}
