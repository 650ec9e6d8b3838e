//! Tools written in Python, calls to them, and the person's consent.

use std::{path::PathBuf, time::Duration};

use cortexel::{
    Id,
    acting::{self, Allowlist, Gate, Origin, Requester, Step, Tool, ToolFailure, Verdict},
};
use pyo3::{prelude::*, types::PyTuple};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    callback::{call_at_length, with_python},
    error::{Failure, Result, from_json, raised, to_json},
    handle::require_process,
    runtime::{Runtime, id},
};

#[derive(Deserialize)]
struct Definition {
    name: String,
    description: String,
    gate: Gate,
    aliases: Vec<String>,
    schema: Option<serde_json::Map<String, Value>>,
    reversible: Option<bool>,
    listed: bool,
    timeout: f64,
    targets: Vec<String>,
}

/// Who calls, as `Acting._requester` writes it.
#[derive(Deserialize)]
pub struct Asker {
    project: PathBuf,
    agent: Option<String>,
    session: Option<String>,
    autonomous: bool,
    allowlist: Option<Allowlist>,
    within: Vec<String>,
    tokens: Vec<String>,
}

impl Asker {
    /// `usual` gives what was left out.
    pub fn over(self, usual: impl FnOnce(PathBuf) -> Requester) -> Requester {
        let mut usual = usual(self.project);
        if self.autonomous {
            // It shares neither the person's conversation nor what they allowed there.
            let session = format!("unattended in {}", usual.project.display());
            usual = Requester::new(Origin::Autonomy, "worker", session, usual.project);
        }
        Requester {
            agent: self.agent.unwrap_or(usual.agent),
            session: self.session.unwrap_or(usual.session),
            allowlist: self.allowlist,
            within: self.within,
            tokens: self.tokens,
            ..usual
        }
    }
}

/// What a function wrapped by `acting._guarded` gives back.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Returned<T> {
    Value(T),
    Raised { error_type: String, message: String, traceback: String },
}

pub fn invoke<
    T: DeserializeOwned,
    A: for<'py> IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
>(
    function: &Py<PyAny>,
    arguments: A,
) -> std::result::Result<T, ToolFailure> {
    let text = with_python(|py| {
        let text = || {
            call_at_length(function.bind(py), &arguments.into_pyobject(py)?)?.extract::<String>()
        };
        text().map_err(|it| it.to_string())
    });
    let text = text.unwrap_or_else(|| Err("Python is shutting down".to_owned()));
    match text.and_then(|it| serde_json::from_str(&it).map_err(|error| error.to_string())) {
        Ok(Returned::Value(value)) => Ok(value),
        Ok(Returned::Raised { error_type, message, traceback }) => {
            Err(ToolFailure { traceback, ..ToolFailure::new(error_type, message) })
        }
        Err(why) => Err(ToolFailure::new("ToolReturnTypeError", why)),
    }
}

/// The call that a Python tool serves.
#[pyclass(frozen)]
pub struct ToolContext(acting::ToolContext);

#[pymethods]
impl ToolContext {
    fn id(&self) -> String {
        self.0.id().to_string()
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    fn step_count(&self) -> usize {
        self.0.steps().len()
    }

    fn run_step(&self, py: Python, position: usize) -> String {
        py.detach(|| self.0.run_step(position).unwrap_or_else(|it| it.to_json()).to_string())
    }
}

/// A handle to a call.
#[pyclass(frozen)]
pub struct Call(pub acting::Call, u32);

#[pymethods]
impl Call {
    fn id(&self) -> String {
        self.0.id().to_string()
    }

    fn state(&self) -> String {
        self.0.progress().to_string()
    }

    fn cancel(&self, py: Python) -> Result<bool> {
        require_process(self.1).map(|()| py.detach(|| self.0.cancel()))
    }

    fn wait(&self, py: Python, seconds: f64) -> bool {
        let timeout = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        self.0.done() || py.detach(|| self.0.wait(timeout).is_some())
    }

    /// Whether it went well, and its result or error. Our own tools raise what the runtime would.
    fn outcome(&self, py: Python) -> PyResult<(bool, String)> {
        match py.detach(|| self.0.result()) {
            Ok(value) => Ok((true, value.to_string())),
            Err(error) => match &error.failure.cause {
                Some(cause) => Err(raised(cause)),
                None => Ok((false, error.to_json().to_string())),
            },
        }
    }
}

/// A runtime's tools and consent.
#[pyclass(frozen)]
pub struct Desk(Py<Runtime>);

#[pymethods]
impl Desk {
    #[new]
    fn new(runtime: Py<Runtime>) -> Self {
        Self(runtime)
    }

    fn register(
        &self,
        py: Python,
        definition: &str,
        handler: Py<PyAny>,
        verifier: Option<Py<PyAny>>,
        planner: Option<Py<PyAny>>,
    ) -> Result<()> {
        let given: Definition = from_json(definition)?;
        let mut tool =
            Tool::new(given.name, given.description, given.gate, move |context, arguments| {
                invoke(&handler, (arguments.to_string(), ToolContext(context.clone())))
            });
        (tool.aliases, tool.listed, tool.targets) = (given.aliases, given.listed, given.targets);
        tool.reversible = given.reversible.unwrap_or(tool.reversible);
        tool.input_schema = given.schema.unwrap_or(tool.input_schema);
        tool.timeout = Duration::try_from_secs_f64(given.timeout).unwrap_or_default();
        if let Some(verifier) = verifier {
            tool = tool.with_verifier(move |arguments| {
                match invoke(&verifier, (arguments.to_string(),)).map_err(|it| it.message)? {
                    Value::Bool(false) => {
                        Err("the tool's own check refused these arguments".into())
                    }
                    _ => Ok(()),
                }
            });
        }
        if let Some(planner) = planner {
            tool = tool.with_steps(move |arguments| {
                let steps: Vec<(String, Value)> =
                    invoke(&planner, (arguments.to_string(),)).map_err(|it| it.message)?;
                Ok(steps.into_iter().map(|(tool, arguments)| Step { tool, arguments }).collect())
            });
        }
        self.0.get().call(py, |runtime| Ok(runtime.register_tool(tool)?))
    }

    fn unregister(&self, py: Python, name: &str) -> Result<()> {
        self.0.get().call(py, |runtime| Ok(runtime.unregister_tool(name)?))
    }

    fn tools(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |runtime| Ok(runtime.tools()))
    }

    fn submit(&self, py: Python, tool: &str, arguments: &str, asker: &str) -> Result<Call> {
        self.0.get().call(py, |runtime| {
            let requester = from_json::<Asker>(asker)?.over(Requester::host);
            Ok(Call(
                runtime.submit_call(tool, from_json(arguments)?, &requester)?,
                std::process::id(),
            ))
        })
    }

    fn cancel_all(&self, py: Python) -> Result<()> {
        self.0.get().call(py, |runtime| {
            runtime.cancel_calls();
            Ok(())
        })
    }

    fn approvals(&self, py: Python) -> Result<String> {
        self.0.get().json(py, |runtime| Ok(runtime.approvals()?))
    }

    fn answer(&self, py: Python, call: &str, verdict: &str, reason: Option<&str>) -> Result<()> {
        let (call, verdict): (Id, Verdict) = (id(call)?, from_json(&to_json(&verdict)?)?);
        self.0.get().call(py, |runtime| Ok(runtime.answer(call, verdict, reason)?))
    }

    fn grant(&self, py: Python, permit: &str) -> Result<String> {
        self.0.get().call(py, |runtime| Ok(runtime.grant(from_json(permit)?)?))
    }

    fn revoke(&self, py: Python, token: Option<&str>, session: Option<&str>) -> Result<()> {
        self.0.get().call(py, |runtime| match (token, session) {
            (Some(token), None) => {
                runtime.revoke(token);
                Ok(())
            }
            (None, Some(session)) => {
                runtime.revoke_session(session);
                Ok(())
            }
            _ => Err(Failure::Argument("give a token or a session".into())),
        })
    }

    fn allow(&self, py: Python, session: &str, tool: &str) -> Result<()> {
        self.0.get().call(py, |runtime| Ok(runtime.allow(session, tool)?))
    }

    fn suspend(&self, py: Python, agent: &str, suspended: bool) -> Result<()> {
        self.0
            .get()
            .call(py, |it| Ok(if suspended { it.suspend(agent) } else { it.resume(agent) }?))
    }
}
