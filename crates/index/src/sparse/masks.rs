//! Masks that move a code towards some codes and away from others, and leave it as it is.

use super::SparseCode;

/// What is laid over a base code: `effective = (base | strengthen) & !weaken`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Masks {
    /// Ones of its partners that the base lacks.
    pub strengthen: SparseCode,
    /// Ones that the base shares with its rivals.
    pub weaken: SparseCode,
}

impl Masks {
    /// The most ones in each mask, which keeps a code between 3% and 7% full.
    pub const MOST_ONES: usize = 40;

    /// Takes from each of `others` as many ones as its number says: a partner's if that is
    /// positive, a rival's if negative. Where they ask for too many, all get less in proportion.
    pub fn learn(base: &SparseCode, others: &[(SparseCode, f64)]) -> Self {
        let mask = |sign: f64, in_base: bool| {
            let asking = || others.iter().filter(|it| it.1 * sign > 0.0);
            let asked: f64 = asking().map(|it| it.1.abs()).sum();
            let share = (Self::MOST_ONES as f64 / asked).min(1.0);
            let chosen = asking().flat_map(|(code, ones)| {
                let open =
                    code.ones().filter(|&bit| (base.0[bit / 64] >> (bit % 64) & 1 == 1) == in_base);
                open.take((ones.abs() * share).round() as usize)
            });
            let mut mask = SparseCode([0; _]);
            chosen.take(Self::MOST_ONES).for_each(|bit| mask.0[bit / 64] |= 1 << (bit % 64));
            mask
        };
        Self { strengthen: mask(1.0, false), weaken: mask(-1.0, true) }
    }

    /// The effective code.
    pub fn over(&self, base: &SparseCode) -> SparseCode {
        SparseCode(std::array::from_fn(|at| {
            (base.0[at] | self.strengthen.0[at]) & !self.weaken.0[at]
        }))
    }
}

impl SparseCode {
    /// How many ones the two have in common.
    pub fn shared(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(left, right)| (left & right).count_ones()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(axes: &[usize]) -> SparseCode {
        let vector = Vec::from_iter((0..64).map(|at| f32::from(axes.contains(&at))));
        SparseCode::of(&vector).unwrap()
    }

    #[test]
    fn masks_draw_partners_near_and_push_rivals_off() {
        let (base, partner, rival) = (code(&[0, 1, 2]), code(&[7, 8, 9]), code(&[0, 1, 3]));
        let drawn = Masks::learn(&base, &[(partner, 12.0)]).over(&base);
        assert_eq!(drawn.shared(&partner), base.shared(&partner) + 12);
        let pushed = Masks::learn(&base, &[(rival, -12.0)]).over(&base);
        assert_eq!(pushed.shared(&rival), base.shared(&rival) - 12);
    }

    #[test]
    fn homeostasis_bounds_the_density() {
        let base = code(&[0, 1, 2]);
        let partners = Vec::from_iter((10..26).map(|at| (code(&[at, at + 20, 63]), 1e6)));
        let ones = |others: &[_]| Masks::learn(&base, others).over(&base).ones().count();
        assert!((110..=140).contains(&ones(&partners)));
        assert_eq!(ones(&[(base, -1e6)]), 60);
    }
}
