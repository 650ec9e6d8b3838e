//! `tools` and `call`: the operations that a model has, for a person or a script.

use std::env;

use anyhow::{Context, Result};
use cortexel::operations::{self, Caller, Effect};

use crate::{DONE, Output, show, store::Store};

pub fn tools(output: &Output) -> Result<u8> {
    let all = operations::all();
    output.print(&all, || show::tools(&all))?;
    Ok(DONE)
}

pub fn call(name: &str, arguments: &str, store: &Store, output: &Output) -> Result<u8> {
    let operation = operations::named(name)?;
    let arguments = serde_json::from_str(arguments)
        .context(r#"the arguments must be a JSON object, such as '{"query": "rim light"}'"#)?;
    let runtime =
        if operation.effect == Effect::Reads { store.or_empty()? } else { store.create()? };
    let result = operation.call(&runtime, &Caller { project: env::current_dir()? }, arguments)?;
    output.print(&result, || format!("{result:#}\n"))?;
    Ok(DONE)
}
