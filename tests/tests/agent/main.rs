//! Agents that act: the gate, turns, delegates and the record.

mod audit;
mod calls;
mod consent;
mod crashes;
mod delegates;
mod health;
mod ledger;
mod turns;
mod workshop;
