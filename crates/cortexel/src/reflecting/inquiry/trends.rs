//! Patterns in what was measured: by time of day, and from day to day.

use cortexel_reflect::inquiry::{
    DayPart, Finding, Measure, PatternKind, PatternSettings, WordKey,
    statistics::{above_zero, mean, slope},
};

use super::{
    history::{Day, Event, finding, keys_of, latest},
    wording::{measure_name, part_name},
};

/// The numbers of latest days over which a trend is sought.
const WINDOWS: [usize; 3] = [15, 30, 60];
const LEAST_DAYS: usize = 5;

/// One day's value, and an event that stands for the day.
pub(super) type Point<'a> = (f64, &'a Event<'a>);

/// A smaller difference is not worth a person's attention, however sure it is.
fn least_effect(measure: Measure) -> f64 {
    if measure == Measure::Load { 0.05 } else { 0.1 }
}

/// The mean of a measure over some events, with the one in which it was highest.
pub(super) fn level<'a>(
    events: impl IntoIterator<Item = &'a Event<'a>>,
    measure: Measure,
) -> Option<Point<'a>> {
    let points =
        Vec::from_iter(events.into_iter().filter_map(|it| Some((it.measure(measure)?, it))));
    let highest = points.iter().max_by(|a, b| a.0.total_cmp(&b.0))?.1;
    Some((mean(points.iter().map(|it| it.0)), highest))
}

/// Compares each part of a day with the rest of the same day, so that a bad day cancels out.
pub(super) fn times_of_day(days: &[Day], settings: &PatternSettings) -> Vec<Finding> {
    let parts = [DayPart::Morning, DayPart::Afternoon, DayPart::Evening, DayPart::Night];
    let measures = [Measure::Frustration, Measure::Load];
    let tried = (parts.len() * measures.len()) as f64;
    let test = |part, measure| {
        let pairs = Vec::from_iter(days.iter().filter_map(|day| {
            let side =
                |is_in| day.iter().filter(move |it| (settings.part(it.time) == part) == is_in);
            level(side(true), measure).zip(level(side(false), measure))
        }));
        let (seen, usual) =
            (mean(pairs.iter().map(|it| it.0.0)), mean(pairs.iter().map(|it| it.1.0)));
        if pairs.len() < LEAST_DAYS || seen - usual < least_effect(measure) {
            return None;
        }
        let chance = above_zero(&Vec::from_iter(pairs.iter().map(|it| it.0.0 - it.1.0))) * tried;
        let keys = keys_of(&format!("{} {}", part_name(part), measure_name(measure)));
        let witnesses = Vec::from_iter(pairs.iter().map(|it| it.0.1));
        let found =
            finding((PatternKind::TimeOfDay, keys), (measure, usual, seen), chance, &witnesses);
        found.map(|it| Finding { part: Some(part), ..it })
    };
    parts
        .into_iter()
        .flat_map(|part| measures.map(|measure| test(part, measure)))
        .flatten()
        .collect()
}

/// The surest trend among the windows, up or down, with its chance corrected for their number.
pub(super) fn trend(
    topic: (PatternKind, Vec<WordKey>),
    measure: Measure,
    points: &[Point],
) -> Option<Finding> {
    let tried = 1 + WINDOWS[..WINDOWS.len() - 1].iter().filter(|&&it| it < points.len()).count();
    let fits = WINDOWS[..tried].iter().filter_map(|&window| {
        let points = latest(points, window);
        let line = slope(&Vec::from_iter(points.iter().map(|it| it.0)))?;
        ((line.to - line.from).abs() >= least_effect(measure)).then_some((line, points))
    });
    let (line, points) = fits.min_by(|a, b| a.0.chance.total_cmp(&b.0.chance))?;
    let witnesses = Vec::from_iter(points.iter().map(|it| it.1));
    finding(topic, (measure, line.from, line.to), line.chance * tried as f64, &witnesses)
}

pub(super) fn escalations(days: &[Day]) -> Vec<Finding> {
    let measures = [Measure::Frustration, Measure::Load, Measure::Failures];
    let rising = measures.into_iter().filter_map(|measure| {
        let points = Vec::from_iter(days.iter().filter_map(|day| level(day, measure)));
        let topic = (PatternKind::Escalation, keys_of(measure_name(measure)));
        trend(topic, measure, &points).filter(|it| it.seen > it.usual)
    });
    rising.map(|it| Finding { chance: it.chance * measures.len() as f64, ..it }).collect()
}
