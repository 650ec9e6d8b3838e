//! Agents that act: the gate, turns, delegates and the record.

mod workshop;
mod calls;
mod consent;
mod crashes;
mod delegates;
mod audit;
mod health;
mod ledger;
mod turns;
