//! Consent that is given ahead of a call: tokens, and tools allowed for a session. It lives in this
//! process alone, so no journal, stage or backup can grant anything.

use cortexel_agent::{Consent, Grant};
use cortexel_core::{Id, Time};
use foldhash::HashMap;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::Sha256;

use super::{Requester, Tool, context::require_the_person, person_name, requester::acts_within};
use crate::{Error, Result, Runtime};

/// In place of a tool's name: the person chooses to work on through ORANGE.
pub const OVERRIDE: &str = "override";

/// What a token consents to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permit {
    /// A tool's name, or [`OVERRIDE`].
    pub tool: String,
    /// The one session in which it holds.
    pub session: Option<String>,
    /// The path under which the call's [targets](Tool::targets) must lie.
    pub target: Option<String>,
    /// How long it holds.
    pub seconds: f64,
    /// Whether the first call that needs it spends it. A critical tool or a batch takes no other.
    pub single_use: bool,
}

impl Permit {
    /// One call to `tool` within ten minutes.
    pub fn once(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), session: None, target: None, seconds: 600.0, single_use: true }
    }
}

#[derive(Serialize)]
struct Issued {
    permit: Permit,
    from: Time,
    by: String,
    /// It stays, so that it can be revoked while its call waits in a queue.
    #[serde(skip)]
    is_spent: bool,
}

/// Where consent that is at hand came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Token(Id),
    Allowance,
}

#[derive(Default)]
pub(super) struct Keyring {
    key: Option<[u8; 32]>,
    tokens: HashMap<Id, Issued>,
    /// Who allowed each tool in each session.
    allowances: HashMap<Id, HashMap<String, String>>,
}

pub(crate) fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|it| Error::Invalid(format!("no randomness: {it}")))?;
    Ok(bytes)
}

impl Keyring {
    fn signature(&self, id: Id, issued: &Issued) -> Option<Hmac<Sha256>> {
        let mac = Hmac::new_from_slice(&self.key?).ok()?;
        Some(mac.chain_update(serde_json::to_vec(&(id, issued)).ok()?))
    }

    fn mint(&mut self, permit: Permit, now: Time) -> Result<String> {
        self.key = Some(self.key.map_or_else(random, Ok)?);
        self.tokens.retain(|_, it| now.since(it.from) <= it.permit.seconds);
        let id = Id::from_u128(u128::from_le_bytes(random()?));
        let issued = Issued { permit, from: now, by: person_name(), is_spent: false };
        let signature = self.signature(id, &issued).map(|it| it.finalize().into_bytes());
        self.tokens.insert(id, issued);
        Ok(format!("{id}.{}", hex::encode(signature.unwrap_or_default())))
    }

    fn signed(&self, token: &str) -> Option<(Id, &Issued)> {
        let (id, signature) = token.split_once('.')?;
        let id = id.parse().ok()?;
        let issued = self.tokens.get(&id)?;
        self.signature(id, issued)?.verify_slice(&hex::decode(signature).ok()?).ok()?;
        Some((id, issued))
    }

    /// The requester's tokens that hold now for the tool with this name.
    fn valid<'a>(
        &'a self,
        requester: &'a Requester,
        tool: &'a str,
        now: Time,
    ) -> impl Iterator<Item = (Id, &'a Issued)> {
        requester.tokens.iter().filter_map(|it| self.signed(it)).filter(move |(_, issued)| {
            let Issued { permit, from, is_spent, .. } = issued;
            !is_spent
                && (*from..=from.plus(permit.seconds)).contains(&now)
                && permit.tool == tool
                && permit.session.as_ref().is_none_or(|it| *it == requester.session)
        })
    }

    /// The consent at hand for a call, with what would be spent last.
    pub fn offers(
        &self,
        requester: &Requester,
        tool: &Tool,
        arguments: &Value,
        now: Time,
    ) -> Vec<(Grant, Source)> {
        let allowed = self.allowances.get(&Runtime::session_id(&requester.session));
        let allowed = allowed.and_then(|tools| tools.get(&tool.name));
        let allowed = allowed.map(|by| (Consent::Allowance, by, Source::Allowance));
        let reaches = |(_, issued): &(Id, &Issued)| {
            let root = issued.permit.target.as_slice();
            root.is_empty() || acts_within(tool, arguments, root)
        };
        let tokens = self.valid(requester, &tool.name, now).filter(reaches).map(|(id, issued)| {
            let consent =
                if issued.permit.single_use { Consent::Token } else { Consent::Allowance };
            (consent, &issued.by, Source::Token(id))
        });
        let offer =
            |(consent, by, source): (_, &String, _)| (Grant { consent, by: by.clone() }, source);
        let mut offers = Vec::from_iter(allowed.into_iter().chain(tokens).map(offer));
        offers.sort_by_key(|(grant, _)| grant.consent == Consent::Token);
        offers
    }

    pub fn spend(&mut self, source: Source) {
        if let Source::Token(id) = source
            && let Some(issued) = self.tokens.get_mut(&id)
        {
            issued.is_spent = issued.permit.single_use;
        }
    }

    /// Whether consent that a call was given has neither expired nor been taken back.
    pub fn still_stands(&self, source: Source, session: &str, tool: &str, now: Time) -> bool {
        match source {
            Source::Token(id) => {
                self.tokens.get(&id).is_some_and(|it| now.since(it.from) <= it.permit.seconds)
            }
            Source::Allowance => (self.allowances.get(&Runtime::session_id(session)))
                .is_some_and(|tools| tools.contains_key(tool)),
        }
    }

    pub fn allow(&mut self, session: &str, tool: &str, by: String) {
        self.allowances.entry(Runtime::session_id(session)).or_default().insert(tool.into(), by);
    }

    pub fn revoke_tool(&mut self, tool: &str) {
        self.tokens.retain(|_, it| it.permit.tool != tool);
        self.allowances.values_mut().for_each(|tools| drop(tools.remove(tool)));
    }
}

impl Runtime {
    /// Signs a token with which a call needs no approval. Call it only on the person's word; it
    /// refuses within a tool.
    pub fn grant(&self, mut permit: Permit) -> Result<String> {
        require_the_person("grant consent")?;
        if !(permit.seconds > 0.0 && permit.seconds.is_finite()) {
            return Err(Error::Invalid("a token must last a finite time above 0 seconds".into()));
        }
        if permit.tool != OVERRIDE {
            let tool = self.tool(&permit.tool)?;
            if !permit.single_use {
                require_standing(&tool)?;
            }
            if permit.target.is_some() && tool.targets.is_empty() {
                return Err(Error::Invalid(format!("{} names no target", tool.name)));
            }
            permit.tool.clone_from(&tool.name);
        }
        self.shared.desk.keyring.lock().mint(permit, self.now())
    }

    /// Takes a token back, also from a call that waits with it. Says whether it was still known.
    pub fn revoke(&self, token: &str) -> bool {
        let mut keyring = self.shared.desk.keyring.lock();
        let id = keyring.signed(token).map(|it| it.0);
        id.is_some_and(|id| keyring.tokens.remove(&id).is_some())
    }

    /// Lets `tool` run without approval in `session`, until that is revoked or the runtime closes.
    pub fn allow(&self, session: &str, tool: &str) -> Result<()> {
        require_the_person("grant consent")?;
        let tool = self.tool(tool)?;
        require_standing(&tool)?;
        self.shared.desk.keyring.lock().allow(session, &tool.name, person_name());
        Ok(())
    }

    /// The tools that are allowed in `session`.
    pub fn allowed(&self, session: &str) -> Vec<String> {
        let keyring = self.shared.desk.keyring.lock();
        let tools = keyring.allowances.get(&Self::session_id(session));
        let mut names = Vec::from_iter(tools.into_iter().flat_map(HashMap::keys).cloned());
        names.sort_unstable();
        names
    }

    /// Takes back every allowance and token of `session`.
    pub fn revoke_session(&self, session: &str) {
        let mut keyring = self.shared.desk.keyring.lock();
        keyring.allowances.remove(&Self::session_id(session));
        keyring.tokens.retain(|_, it| it.permit.session.as_deref() != Some(session));
    }

    /// Tells `exchange` whether `requester` holds an [`OVERRIDE`] token, and spends that if
    /// `exchange` says that it was needed.
    pub(crate) fn with_override(
        &self,
        requester: &Requester,
        exchange: impl FnOnce(bool) -> Result<bool>,
    ) -> Result<()> {
        let mut keyring = self.shared.desk.keyring.lock();
        let held = keyring.valid(requester, OVERRIDE, self.now()).next().map(|it| it.0);
        if let (true, Some(id)) = (exchange(held.is_some())?, held) {
            keyring.spend(Source::Token(id));
        }
        Ok(())
    }
}

fn require_standing(tool: &Tool) -> Result<()> {
    let refusal = || Error::Invalid(cortexel_agent::AgentError::EachTime.to_string());
    tool.risk().takes_standing_consent().then_some(()).ok_or_else(refusal)
}
