//! Tools, and the one gate through which every call to them goes, whoever makes it.
//!
//! ```
//! use cortexel::{Runtime, acting::{Gate, Requester, Tool, Verdict}};
//! use serde_json::json;
//!
//! let runtime = Runtime::in_memory()?;
//! let render = Tool::new("render", "Render one frame.", Gate::Approve, |_, arguments| {
//!     Ok(json!({"rendered": arguments["frame"]}))
//! });
//! runtime.register_tool(render)?;
//!
//! let call = runtime.submit_call("render", json!({"frame": 1001}), &Requester::host("."))?;
//! assert_eq!(runtime.approvals()?[0].call, call.id());
//! runtime.answer(call.id(), Verdict::Approve, None)?;
//! assert_eq!(call.result().unwrap(), json!({"rendered": 1001}));
//! # Ok::<(), cortexel::Error>(())
//! ```

mod approval;
mod assess;
mod call;
mod consent;
mod context;
mod desk;
mod ending;
mod failure;
mod finder;
mod follow;
mod owner;
mod perform;
mod registry;
mod requester;
mod submit;
mod supervisor;
mod tool;
mod workers;

pub use cortexel_agent::{Consent, Ending, Gate, Origin, Progress, Verdict};

pub(crate) use self::consent::random;
pub use self::{
    approval::{Approval, person_name},
    assess::MOST_ARGUMENT_BYTES,
    call::{Call, CallResult},
    consent::{OVERRIDE, Permit},
    context::ToolContext,
    failure::{CallError, ToolFailure},
    registry::nearest_names,
    requester::{Allowlist, Requester},
    tool::{Step, Tool},
};
pub(crate) use self::{
    context::{as_a_guest, require_the_person},
    desk::Desk,
};
