//! How a turn begins.

use cortexel_agent::{StartTurn, TurnPrompt, TurnSettings};
use cortexel_cognition::ExchangeKind;
use cortexel_core::Envelope;
use cortexel_llm::{Block, Message, Role};

use super::{
    briefing::{self, element},
    reflex::Known,
    run::Run,
    submit::Job,
};
use crate::{Result, Runtime, acting::Requester, delegates::Chosen, operations::for_a_prompt};

impl Run<'_> {
    /// Hears the person, picks the model, records the start and writes the first message.
    pub fn open(&mut self) -> Result<(Result<Chosen>, TurnSettings, Option<Known>)> {
        let (runtime, Job { turn, prompt, options }) = (self.runtime()?, self.job);
        let requester = &options.requester;
        // The prompt is stored before its routing is known, and may quote a key.
        runtime.learn_keys();
        self.secrets = runtime.shared.desk.secrets.read().clone();
        self.secrets.add(options.key.as_ref());
        let (routing, advice) = match options.is_the_persons() {
            true => {
                let words = self.secrets.excerpt(prompt);
                runtime.hear(requester, ExchangeKind::Prompt, Some(&words))?
            }
            false => Default::default(),
        };
        let chosen =
            runtime.choose_model(&routing, options.delegate.as_deref(), options.key.clone());
        if let Ok(chosen) = &chosen {
            self.result.delegate.clone_from(&chosen.agent);
        }
        self.result.expert = routing.expert;

        let settings = runtime.read(|world| world.resource::<TurnSettings>().clone())?;
        self.shown =
            runtime.memories_for(prompt, &self.caller(), settings.memory_tokens as usize)?;
        self.said.memories = self.shown.iter().map(|it| it.id).collect();
        let known = runtime.read(|world| Known::find(world, self, runtime.now()))?;
        let verification = self.verification(known.as_ref())?;
        let owner = runtime.owner()?;
        runtime.write(|writer| {
            let (agent, session) = Runtime::open_for(writer, requester)?;
            // The model of the settings has no agent until it is first asked.
            if let Ok(Chosen { agent, .. }) = &chosen {
                Runtime::open_for(
                    writer,
                    &Requester { agent: agent.clone(), ..requester.clone() },
                )?;
            }
            let started = cortexel_agent::Turn {
                started: writer.now,
                origin: requester.origin,
                expert: routing.expert,
                delegate: self.result.delegate.clone(),
                recalled: self.said.memories.clone(),
            };
            let start = StartTurn { id: turn.id(), session, agent, owner, turn: started };
            let words = TurnPrompt { excerpt: self.secrets.excerpt(prompt) };
            writer.apply(vec![Envelope::new(writer.now, start).with(words)])
        })?;

        let mut briefing = element("context", &options.context) + &for_a_prompt(&self.shown);
        briefing += &element("facts", &runtime.facts_for(prompt, &self.caller())?.join("\n"));
        briefing += &verification;
        if options.is_the_persons() {
            let manner = runtime.read(|world| briefing::manner(world, runtime.now()))?;
            briefing += &briefing::guidance(routing.expert, advice, &manner);
            // Handing a question over marks it as asked, so a model must be about to read it.
            if chosen.is_ok() && known.is_none() {
                let question = runtime.ask_inquiry(Some(&self.caller()))?;
                briefing.extend(question.map(|it| it.for_a_prompt()));
            }
        }
        let texts = [&briefing, prompt].into_iter().filter(|it| !it.is_empty());
        let blocks = texts.map(|it| Block::Text(self.secrets.hidden(it))).collect();
        self.said.messages.push(Message { role: Role::User, blocks });
        Ok((chosen, settings, known))
    }
}
