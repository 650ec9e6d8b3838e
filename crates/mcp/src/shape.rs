//! Tools and their results, as MCP spells them.

use cortexel::acting::{CallResult, Tool};
use rmcp::model::{self, CallToolResult, ContentBlock, ToolAnnotations};
use serde_json::{Value, json};

const IMAGE: &str = "image";

pub fn listed(tool: &Tool) -> model::Tool {
    let mutates = tool.risk().mutates();
    // No memory tool destroys anything: a model's `forget` only hides.
    let hints = ToolAnnotations::new()
        .read_only(!mutates)
        .destructive(mutates && !tool.memory_only)
        .open_world(!tool.memory_only)
        .idempotent(tool.idempotent);
    let (name, about) = (tool.name.clone(), tool.description.clone());
    let mut listed = model::Tool::new(name, about, tool.input_schema.clone());
    // Clients check results against it, so it must describe one that `answer` leaves as it is.
    let schema = tool.output_schema.clone().filter(|schema| {
        schema.get("type").is_some_and(|it| it == "object")
            && schema.get("properties").is_none_or(|it| it.get(IMAGE).is_none())
    });
    listed.output_schema = schema.map(Into::into);
    listed.with_annotations(hints)
}

pub fn answer(result: CallResult) -> CallToolResult {
    let mut value = match result {
        Ok(value) if value.is_object() => value,
        Ok(value) => json!({"result": value}),
        Err(error) => return CallToolResult::structured_error(error.to_json()),
    };
    let image = take_image(&mut value);
    let mut answer = CallToolResult::structured(value);
    answer.content.extend(image);
    answer
}

/// Takes the bytes out, or a model would also have to read them as text.
fn take_image(result: &mut Value) -> Option<ContentBlock> {
    let image = result.get_mut(IMAGE)?.as_object_mut()?;
    let text = |field| image.get(field)?.as_str();
    let block = ContentBlock::image(text("base64")?, text("media_type")?);
    image.remove("base64");
    Some(block)
}
