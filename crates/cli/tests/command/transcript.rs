//! Writes invented Claude Code transcripts.

use std::path::Path;

use cortexel::Time;
use serde_json::{Value, json};

pub const START: f64 = 1_773_046_800.0;

pub struct Transcript {
    pub lines: Vec<String>,
    pub time: f64,
    session: String,
    project: String,
    agent: Option<String>,
}

impl Transcript {
    pub fn new(session: &str, project: &str) -> Self {
        Self {
            lines: Vec::new(),
            time: START,
            session: session.into(),
            project: project.into(),
            agent: None,
        }
    }

    pub fn sub_agent(&self, agent: &str) -> Self {
        Self {
            time: self.time,
            agent: Some(agent.into()),
            ..Self::new(&self.session, &self.project)
        }
    }

    fn id(&self) -> String {
        format!("{}-{}-{}", self.session, self.agent.as_deref().unwrap_or(""), self.lines.len())
    }

    fn line(&mut self, after: f64, role: &str, content: Value) -> &mut Self {
        self.time += after;
        let mut message = json!({"role": role, "content": content});
        if role == "assistant" {
            message["id"] = self.id().into();
            message["model"] = "test-model".into();
            message["usage"] = json!({"input_tokens": 100, "output_tokens": 10});
        }
        let line = json!({
            "type": role, "uuid": self.id(), "sessionId": self.session, "cwd": self.project,
            "timestamp": Time::from_unix(self.time).unwrap().to_string(), "message": message,
            "isSidechain": self.agent.is_some(), "agentId": self.agent,
        });
        self.lines.push(line.to_string());
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.line(30.0, "user", text.into())
    }

    pub fn reply(&mut self, text: &str) -> &mut Self {
        self.line(5.0, "assistant", json!([{"type": "text", "text": text}]))
    }

    pub fn tool(&mut self, name: &str, input: Value, result: Result<&str, &str>) -> &mut Self {
        let id = format!("toolu_{}", self.id());
        self.line(
            5.0,
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": name, "input": input}]),
        );
        let (Ok(content) | Err(content)) = result;
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_err()});
        self.line(10.0, "user", json!([block]))
    }

    pub fn failing_render(&mut self) -> &mut Self {
        let error = format!("Error: out of memory after {} tiles", self.lines.len());
        self.tool("Bash", json!({"command": "husk alley.usd"}), Err(&error))
    }

    pub fn wait(&mut self, seconds: f64) -> &mut Self {
        self.time += seconds;
        self
    }

    pub fn save(&self, path: impl AsRef<Path>) {
        std::fs::write(path, self.lines.join("\n") + "\n").unwrap();
    }
}
