//! `tools` and `call`: the operations that a model has, for a person or a script.

use std::env;

use anyhow::{Context, Result};
use cortexel::{
    acting::{Requester, Tool},
    operations::{self, Effect},
};

use crate::{DONE, Output, show, store::Store};

pub fn tools(output: &Output) -> Result<u8> {
    let all = Vec::from_iter(operations::all().into_iter().map(Tool::from));
    output.print(&all, || show::tools(&all))?;
    Ok(DONE)
}

pub fn call(name: &str, arguments: &str, store: &Store, output: &Output) -> Result<u8> {
    let operation = operations::named(name)?;
    let arguments = serde_json::from_str(arguments)
        .context(r#"the arguments must be a JSON object, such as '{"query": "rim light"}'"#)?;
    let runtime =
        if operation.effect == Effect::Reads { store.or_empty()? } else { store.create()? };
    let result = runtime.call_tool(name, arguments, &Requester::host(env::current_dir()?))?;
    output.print(&result, || format!("{result:#}\n"))?;
    Ok(DONE)
}
