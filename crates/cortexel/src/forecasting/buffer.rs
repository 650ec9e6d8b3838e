//! The observation buffer: which lived observations a model is trained on, and with what weight.

use cortexel_core::Id;
use cortexel_forecast::trajectory::Random;

/// The most lived observations in the buffer.
pub const MAX_LIVED: usize = 8_000;
/// The synthetic anchors in it, which also carry a fifth of its weight.
pub const ANCHORS: usize = 2_000;
/// The newest lived observations are kept whatever their surprise.
const NEWEST: usize = 1_000;
/// Added to each surprise, so that every observation has a chance and no weight is huge.
const SURPRISE_FLOOR: f64 = 0.02;

/// The positions to keep of observations given oldest first with their surprise, each with a
/// weight in proportion to the number of observations that it stands for. The weights average 1.
///
/// Keeping only the most surprising would teach a model that the rare is common. This is priority
/// sampling: the chance of being kept grows with surprise and the weight is its inverse, so any
/// weighted share estimates the whole history's.
pub(super) fn keep(lived: &[(Id, f64)]) -> Vec<(usize, f64)> {
    if lived.len() <= MAX_LIVED {
        return (0..lived.len()).map(|at| (at, 1.0)).collect();
    }
    let (older, room) = (lived.len() - NEWEST, MAX_LIVED - NEWEST);
    let size = |at: usize| lived[at].1 + SURPRISE_FLOOR;
    let priority = |at: usize| size(at) / (1.0 - Random::of(lived[at].0).unit());
    let mut ranked: Vec<_> = (0..older).map(|at| (priority(at), at)).collect();
    let (kept, &mut (threshold, _), _) =
        ranked.select_nth_unstable_by(room, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    kept.sort_unstable_by_key(|it| it.1);
    let sampled = kept.iter().map(|&(_, at)| (at, (threshold / size(at)).max(1.0)));
    let kept = Vec::from_iter(sampled.chain((older..lived.len()).map(|at| (at, 1.0))));
    let mean = kept.iter().map(|it| it.1).sum::<f64>() / MAX_LIVED as f64;
    kept.into_iter().map(|(at, weight)| (at, weight / mean)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One observation in 50 is a shock.
    fn history(length: u64) -> Vec<(Id, f64)> {
        let surprise = |number| if number % 50 == 0 { 0.6 } else { 0.0 };
        (0..length).map(|it| (Id::named("observation", "").child(it), surprise(it))).collect()
    }

    #[test]
    fn surprises_are_favoured_and_weights_undo_the_bias() {
        let lived = history(100_000);
        let kept = keep(&lived);
        let shocks = || kept.iter().filter(|it| lived[it.0].1 > 0.0);
        assert_eq!((kept.len(), shocks().count()), (MAX_LIVED, 2_000));
        let total: f64 = kept.iter().map(|it| it.1).sum();
        let share = shocks().map(|it| it.1).sum::<f64>() / total;
        assert!((total - 8e3).abs() < 1e-6 && (share - 0.02).abs() < 0.001, "{total} {share}");
    }

    #[test]
    fn a_buffer_full_of_surprises_takes_the_newest() {
        let mut lived = history(20_000);
        lived.iter_mut().enumerate().for_each(|(at, it)| it.1 = f64::from(at < 19_000));
        let kept = keep(&lived);
        assert_eq!(kept.iter().filter(|it| it.0 >= 19_000).count(), 1_000);
    }

    #[test]
    fn a_history_that_fits_is_kept_whole() {
        assert!(keep(&history(8_000)).into_iter().eq((0..8_000).map(|at| (at, 1.0))));
        assert_eq!(keep(&history(8_001)).len(), MAX_LIVED);
    }
}
