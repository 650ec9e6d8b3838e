//! One call to the model: its request, its streamed reply and its cost.

use std::sync::Arc;

use bevy_ecs::world::World;
use cortexel_agent::TurnStatus;
use cortexel_core::{Erased, RecordModelCall, Tokens};
use cortexel_llm::{
    self as llm, Block, Client, Event, Message, Reply, Request, Role, System, ToolSpec,
};

use super::{
    TurnEvent,
    briefing::{self, element},
    record::model_call_id,
    run::{Run, Stop},
    window,
};
use crate::{
    Result, Runtime,
    acting::Tool,
    delegates::{Chosen, Prices},
};

impl Run<'_> {
    pub fn request(&mut self, chosen: &Chosen) -> Result<Request, Stop> {
        let (runtime, options) = (self.runtime()?, &self.job.options);
        let session = &options.requester.session;
        // A paused reply must go back as it is.
        if let Some(last) = self.said.messages.last_mut().filter(|it| it.role == Role::User) {
            let mut notices = self.conversations.take_notices(session);
            runtime.read(|world| notices.retain(|it| (it.stands)(world)))?;
            let text = String::from_iter(notices.iter().map(|it| element("notice", &it.text)));
            if !text.is_empty() {
                let at = last.blocks.partition_point(|it| matches!(it, Block::ToolResult(_)));
                last.blocks.insert(at, Block::Text(self.secrets.hidden(&text)));
            }
            self.notices.extend(notices);
        }
        self.conversations.show(session, &self.said);

        let mut past = self.conversations.past(session);
        let (mut gone, is_forgotten) = runtime.read(|world| {
            let gone = past.extract_if(.., |it| it.is_forgotten(world)).map(|it| it.turn);
            (Vec::from_iter(gone), self.is_erased(world))
        })?;
        if is_forgotten {
            return Err(Stop::CANCELLED);
        }
        let spec = |it: Arc<Tool>| ToolSpec {
            name: it.name.clone(),
            description: it.description.clone(),
            schema: it.input_schema.clone().into(),
        };
        let mut request = Request {
            system: System { stable: briefing::system(&options.system), varying: String::new() },
            messages: Vec::new(),
            tools: runtime.tools_shown_to(&options.requester).into_iter().map(spec).collect(),
            max_tokens: chosen.max_tokens,
        };
        let context = chosen.context_tokens as usize;
        let dropped = window::fit(&mut request, &past, &mut self.said.messages, context);
        gone.extend(past.iter().take(dropped.unwrap_or(0)).map(|it| it.turn));
        self.conversations.drop_turns(session, &gone);
        dropped.map(|_| request).ok_or_else(|| {
            let why = format!(
                "this turn does not fit in the model's context of {context} tokens; \
                shorten the prompt, list fewer tools, or use a model with more"
            );
            Stop(TurnStatus::ContextFull, why)
        })
    }

    fn is_erased(&self, world: &World) -> bool {
        self.said.turn.get::<Erased>(world).is_some()
    }

    pub fn ask(&mut self, client: &Client, request: &Request) -> Result<Reply, Stop> {
        let (turn, mut held, mut streamed) = (&self.job.turn, String::new(), String::new());
        let show = |text: String| {
            if !text.is_empty() {
                turn.emit(TurnEvent::Text { text });
            }
        };
        self.result.iterations += 1;
        let reply = client.stream(request, turn.cancellation(), &mut |event| match event {
            Event::Text(text) => {
                held += &text;
                let text = self.secrets.take_showable(&mut held);
                streamed += &text;
                show(text);
            }
            Event::Retrying { attempt, wait, why } => {
                (held, streamed) = Default::default();
                turn.emit(TurnEvent::Retry { attempt, seconds: wait.as_secs_f64(), why });
            }
            Event::Thinking(_) | Event::ToolUseStarted { .. } => {}
        });
        match &reply {
            Ok(_) => show(held),
            // The person has read it, and may refer to it.
            Err(llm::Error::Cancelled) if !streamed.trim().is_empty() => {
                self.result.text += &streamed;
                self.said.messages.push(Message::assistant(vec![Block::Text(streamed)]));
            }
            // A model that cannot see would refuse every later turn too.
            Err(llm::Error::BadRequest { .. }) => {
                for block in self.said.messages.iter_mut().flat_map(|it| &mut it.blocks) {
                    if let Block::ToolResult(result) = block {
                        result.image = None;
                    }
                }
            }
            Err(_) => {}
        }
        let hidden = self.secrets.hidden_in_reply(reply?);
        hidden.map_err(|error| llm::Error::Protocol(error.to_string()).into())
    }

    pub fn count(&mut self, chosen: &Chosen, reply: &Reply) -> Result<()> {
        let llm::Usage { input, output, cache_read, cache_write } = reply.usage;
        let tokens = Tokens { input, output, cache_read, cache_write };
        self.result.tokens += tokens;
        self.result.cost = chosen.prices.map(|it| cost(it, self.result.tokens));
        self.job.turn.emit(TurnEvent::Usage { tokens });
        let call = RecordModelCall {
            id: model_call_id(self.said.turn, self.result.iterations),
            session: Runtime::session_id(self.session()),
            agent: Some(Runtime::agent_id(&chosen.agent)),
            model: chosen.endpoint.model.clone(),
            tokens,
        };
        self.runtime()?.write(|writer| writer.apply_now(call))
    }
}

fn cost(million: Prices, tokens: Tokens) -> f64 {
    let parts = [
        (tokens.input, million.input),
        (tokens.output, million.output),
        (tokens.cache_read, million.cache_read),
        (tokens.cache_write, million.cache_write),
    ];
    parts.iter().map(|&(count, price)| count as f64 * price).sum::<f64>() / 1e6
}
