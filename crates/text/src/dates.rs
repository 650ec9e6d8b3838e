//! The periods that a question names.

use std::ops::Range;

use jiff::{Span, civil::Date, tz::TimeZone};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The days and months that `text` names, as ranges of Unix seconds in UTC: `2026-03-09`,
/// `9 March 2026`, `March 9th, 2026`, `Mar 2026`, `in March`, `today` and `yesterday`. Without a
/// year, a date is the latest such one that has begun by `now`. `03/09/2026` is ambiguous, so it
/// names nothing.
pub fn named_periods(text: &str, now: jiff::Timestamp) -> Vec<Range<f64>> {
    let (text, today) = (text.to_lowercase(), now.to_zoned(TimeZone::UTC).date());
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty() && *word != "of").collect();
    let period = |at: usize| {
        let (first, length) = match words[at] {
            "today" => (today, Span::new().days(1)),
            "yesterday" => (today.yesterday().ok()?, Span::new().days(1)),
            word if word.contains('-') => (word.parse().ok()?, Span::new().days(1)),
            _ => around_month(&words, at, today)?,
        };
        let seconds =
            |date: Date| Some(date.to_zoned(TimeZone::UTC).ok()?.timestamp().as_second() as f64);
        Some(seconds(first)?..seconds(first.checked_add(length).ok()?)?)
    };
    (0..words.len()).filter_map(period).collect()
}

fn around_month(words: &[&str], at: usize, today: Date) -> Option<(Date, Span)> {
    let word = words[at];
    let month = MONTHS.iter().position(|month| {
        *month == word || matches!(word.len(), 3 | 4) && month.starts_with(word)
    })?;
    let near = |offset: isize| at.checked_add_signed(offset).and_then(|at| words.get(at)).copied();
    let day = |word: &str| {
        let digits =
            ["st", "nd", "rd", "th"].iter().find_map(|it| word.strip_suffix(it)).unwrap_or(word);
        digits.parse::<i8>().ok().filter(|day| (1..=31).contains(day))
    };
    let day_after = near(1).and_then(day);
    let year = near(1 + isize::from(day_after.is_some()))
        .filter(|it| it.len() == 4)
        .and_then(|it| it.parse().ok());
    let day = day_after.or_else(|| near(-1).and_then(day));
    // "May" and "march" are verbs too.
    if day.is_none() && year.is_none() && !matches!(near(-1), Some("in" | "during" | "last")) {
        return None;
    }
    let in_year = |year| Date::new(year, month as i8 + 1, day.unwrap_or(1)).ok();
    let first = match year {
        Some(year) => in_year(year),
        None => in_year(today.year())
            .filter(|&date| date <= today)
            .or_else(|| in_year(today.year() - 1)),
    };
    Some((first?, if day.is_some() { Span::new().days(1) } else { Span::new().months(1) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each period as its first day and its number of days.
    fn days(text: &str) -> Vec<(String, f64)> {
        let first = |period: &Range<f64>| {
            jiff::Timestamp::from_second(period.start as i64).unwrap().to_string()[..10].to_owned()
        };
        let periods = named_periods(text, "2026-03-10T12:00:00Z".parse().unwrap());
        periods
            .iter()
            .map(|period| (first(period), (period.end - period.start) / 86_400.0))
            .collect()
    }

    #[test]
    fn spellings_of_a_day_agree() {
        for text in
            ["on 2026-03-09?", "9 March, 2026", "March 9th, 2026", "the 9th of mar", "Yesterday"]
        {
            assert_eq!(days(text), [("2026-03-09".to_owned(), 1.0)], "{text}");
        }
    }

    #[test]
    fn a_month_without_a_year_is_the_last_such() {
        assert_eq!(days("what did we decide in May?"), [("2025-05-01".to_owned(), 31.0)]);
        assert_eq!(days("Feb 2024"), [("2024-02-01".to_owned(), 29.0)]);
    }

    #[test]
    fn other_words_name_nothing() {
        for text in
            ["we may march on", "frames 1001-1100", "31 February 2026", "03/09/2026", "9999-12-31"]
        {
            assert_eq!(days(text), [], "{text}");
        }
    }
}
