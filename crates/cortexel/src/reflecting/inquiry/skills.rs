//! Growth by domain. A domain is a tag, an exchange's `domain`, or a type of file that was changed.

use std::collections::BTreeMap;

use cortexel_core::Time;
use cortexel_reflect::inquiry::{Finding, MOST_CHANCE, Measure, PatternKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    history::{Day, Event, keys_of},
    trends::{level, trend},
};

/// A domain seen on fewer days is not tested.
const LEAST_DAYS: usize = 5;

/// The work in one domain.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Skill {
    /// Its name.
    pub domain: String,
    /// Its memories, exchanges and changes.
    pub count: usize,
    /// On how many days.
    pub days: usize,
    /// The first of them.
    pub first_seen: Time,
    /// The last.
    pub last_seen: Time,
    /// `growing` or `declining` if that beats chance, else `steady`, or `too_early` to say.
    pub trend: &'static str,
}

/// Every domain, most practised first, and the growth in them: a rising share of the day's work,
/// or falling frustration in it.
pub(super) fn skills(days: &[Day]) -> (Vec<Skill>, Vec<Finding>) {
    let mut domains = BTreeMap::<String, BTreeMap<usize, Vec<&Event>>>::new();
    for (number, event) in
        days.iter().enumerate().flat_map(|(at, day)| day.iter().map(move |it| (at, it)))
    {
        for domain in
            event.domains.iter().map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty())
        {
            let events = domains.entry(domain).or_default().entry(number).or_default();
            events.extend(events.last().is_none_or(|it| it.id != event.id).then_some(event));
        }
    }
    let tried = 2.0 * domains.values().filter(|it| it.len() >= LEAST_DAYS).count() as f64;
    let (mut skills, mut growth) = (Vec::new(), Vec::new());
    for (domain, by_day) in domains {
        let mut events = by_day.values().flatten();
        let Some(first) = events.next() else { continue };
        let last_seen = events.next_back().unwrap_or(first).time;
        let mut trend = "too_early";
        if by_day.len() >= LEAST_DAYS {
            let sure = trends_of(&domain, &by_day, days).into_iter().flatten();
            let sure = sure.map(|it| Finding { chance: it.chance * tried, ..it });
            let (up, down): (Vec<_>, Vec<_>) = sure
                .filter(|it| it.chance <= MOST_CHANCE)
                .partition(|it| (it.seen > it.usual) == (it.measure == Measure::Share));
            trend = match (up.is_empty(), down.is_empty()) {
                (false, _) => "growing",
                (_, false) => "declining",
                _ => "steady",
            };
            growth.extend(up);
        }
        let (count, days) = (by_day.values().map(Vec::len).sum(), by_day.len());
        skills.push(Skill { domain, count, days, first_seen: first.time, last_seen, trend });
    }
    skills.sort_by_key(|it| std::cmp::Reverse((it.days, it.count)));
    (skills, growth)
}

fn trends_of(
    domain: &str,
    by_day: &BTreeMap<usize, Vec<&Event>>,
    days: &[Day],
) -> [Option<Finding>; 2] {
    let shares = Vec::from_iter(days.iter().enumerate().filter_map(|(number, day)| {
        let within = by_day.get(&number).map_or(&[][..], Vec::as_slice);
        Some((within.len() as f64 / day.len() as f64, within.first().copied().or(day.first())?))
    }));
    let frustration =
        by_day.values().filter_map(|it| level(it.iter().copied(), Measure::Frustration));
    [(Measure::Share, shares), (Measure::Frustration, frustration.collect())]
        .map(|(measure, points)| trend((PatternKind::Growth, keys_of(domain)), measure, &points))
}
