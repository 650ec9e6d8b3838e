//! Numbers, lengths of time and dates as people say them.

use cortexel::Time;
use indicatif::HumanCount;

pub fn number(value: u64) -> String {
    HumanCount(value).to_string()
}

/// `1 call`, `2 calls`, `3 memories`.
pub fn counted(count: u64, noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{} {stem}ies", number(count)),
        None => format!("{} {noun}s", number(count)),
    }
}

/// `950`, `12.3k`, `4.1M`.
pub fn rough(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        _ if seconds < 0.000_95 && seconds > 0.0 => format!("{:.1} µs", seconds * 1e6),
        _ if seconds < 0.995 && seconds > 0.0 => format!("{:.1} ms", seconds * 1e3),
        0..10 => format!("{seconds:.1} s"),
        10..60 => format!("{whole} s"),
        60..3_600 => format!("{} min {:02} s", whole / 60, whole % 60),
        3_600..172_800 => format!("{} h {:02} min", whole / 3_600, whole / 60 % 60),
        _ => format!("{} days", number(whole / 86_400)),
    }
}

pub fn day(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d").to_string()
}

pub fn clock(time: Time) -> String {
    time.timestamp().strftime("%H:%M").to_string()
}

pub fn date(time: Time) -> String {
    format!("{} {}", day(time), clock(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!([59.7, 3599.6].map(duration), ["1 min 00 s", "1 h 00 min"]);
        assert_eq!([999, 999_960].map(rough), ["999", "1.0M"]);
        assert_eq!(counted(1200, "memory"), "1,200 memories");
    }
}
