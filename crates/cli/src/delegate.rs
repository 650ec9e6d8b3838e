//! `delegate`. The comments on arguments are the text of `--help`.

use anyhow::Result;
use clap::{Args, Subcommand};
use cortexel::{
    cognition::TaskKind,
    delegates::{self, LatencyClass, ModelProtocol, ModelSettings, Prices, Standing},
};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde_json::json;

use crate::{
    DONE, Output,
    show::{page::Page, printable},
    store::Store,
};

#[derive(Args)]
pub struct Delegate {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Register a model, in place of any delegate of that name
    Add(Box<Add>),
    /// Show the delegates in order of priority, and which would be picked now
    List,
    /// Take a delegate out of the registry; the record of its work stays
    Remove { name: String },
    /// Allow requests to the address of a delegate that came with a stage, scene or recording
    Confirm { name: String },
}

#[derive(Args)]
struct Add {
    /// What to call the delegate
    name: String,
    /// The model's name on its server
    #[arg(long)]
    model: String,
    /// What the server speaks: anthropic or openai
    #[arg(long, default_value = "anthropic", value_parser = word::<ModelProtocol>)]
    protocol: ModelProtocol,
    /// The server's address [default: the provider's own]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the key, or none [default: the provider's usual one,
    /// for the provider and this machine only]
    #[arg(long, value_name = "NAME")]
    key_variable: Option<String>,
    /// Some of reasoning, implementation, coaching and exploration [default: all]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', value_parser = word::<TaskKind>)]
    tasks: Vec<TaskKind>,
    /// It does not write code
    #[arg(long)]
    no_code: bool,
    /// How soon it answers: realtime, interactive or batch
    #[arg(long, default_value = "interactive", value_parser = word::<LatencyClass>)]
    latency: LatencyClass,
    /// Its context window
    #[arg(long, value_name = "N", default_value_t = ModelSettings::default().context_tokens)]
    context_tokens: u32,
    /// The most tokens in one reply
    #[arg(long, value_name = "N", default_value_t = ModelSettings::default().max_tokens)]
    max_tokens: u32,
    /// What its window is multiplied by when delegates are compared
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    compression: f64,
    /// The price of a million tokens: input, output, and optionally cache reads and cache writes
    #[arg(long, value_name = "IN,OUT[,READ,WRITE]", value_parser = prices)]
    prices: Option<Prices>,
}

fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.trim().to_lowercase().into_deserializer())
}

fn prices(text: &str) -> Result<Prices> {
    let numbers: Vec<f64> =
        text.split(',').map(|it| it.trim().parse()).collect::<Result<_, _>>()?;
    match numbers[..] {
        [input, output] => Ok(Prices { input, output, ..Prices::default() }),
        [input, output, cache_read, cache_write] => {
            Ok(Prices { input, output, cache_read, cache_write })
        }
        _ => anyhow::bail!("give two or four numbers, with commas between"),
    }
}

impl From<Add> for delegates::Delegate {
    fn from(add: Add) -> Self {
        let model = ModelSettings {
            protocol: add.protocol,
            name: add.model,
            base_url: add.base_url.unwrap_or_default(),
            key_variable: add.key_variable.unwrap_or_default(),
            max_tokens: add.max_tokens,
            context_tokens: add.context_tokens,
            price: add.prices.unwrap_or_default(),
        };
        let usual = Self::new(add.name, model);
        let tasks = if add.tasks.is_empty() { usual.tasks } else { add.tasks };
        let Add { latency, compression, no_code, .. } = add;
        Self { tasks, codes: !no_code, latency, compression, ..usual }
    }
}

pub fn delegate(Delegate { action }: Delegate, store: &Store, output: &Output) -> Result<u8> {
    let runtime = match action {
        Action::List => store.or_empty()?,
        Action::Add(add) => {
            let delegate = delegates::Delegate::from(*add);
            // Before a store is made for it.
            delegate.validate()?;
            let runtime = store.create()?;
            runtime.add_delegate(delegate)?;
            runtime
        }
        Action::Remove { name } => {
            let runtime = store.existing()?;
            runtime.remove_delegate(&name)?;
            runtime
        }
        Action::Confirm { name } => {
            let destination = store.existing()?.confirm_delegate(&name)?;
            let json = json!({"name": name, "destination": destination});
            output.print(&json, || format!("{} may use {destination}.\n", printable(&name)))?;
            return Ok(DONE);
        }
    };
    let standings = runtime.delegates(&runtime.present_routing()?)?;
    output.print(&standings, || listed(&standings))?;
    Ok(DONE)
}

fn listed(standings: &[Standing]) -> String {
    let mut page = Page::new(true);
    for Standing { delegate, destination, confirmed, picked, why } in standings {
        let delegates::Delegate { name, model, latency, .. } = delegate;
        page.heading(
            name,
            &format!("{} now: {why}", if *picked { "picked" } else { "not picked" }),
        );
        page.line(printable(&format!("{} ({}) at {destination}", model.name, model.protocol)));
        let tasks = delegate.tasks.iter().map(|it| it.name());
        let work = Vec::from_iter(tasks.chain(delegate.codes.then_some("writes code"))).join(", ");
        page.line(format!("{latency}, {} tokens; {work}", delegate.effective_context()));
        if !confirmed {
            let command = format!("cortexel delegate confirm \"{name}\"");
            page.line(printable(&format!("Not contacted until you run `{command}`")));
        }
    }
    page.finish()
}
