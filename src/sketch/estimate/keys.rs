//! The values of single keys, and their bounds.

use super::{Bounds, Estimator};
use crate::sketch::error::finite_result;
use crate::sketch::host::collect;
use crate::sketch::shape::median;
use crate::sketch::{Buffer, Entry, Error, Host, Kept, Result, View};

impl<H: Host> Estimator<H> {
    /// One key's value.
    #[inline(always)]
    pub fn get(&mut self, a: &View, key_type: &str, key: u64) -> Result<f64> {
        a.config.for_key(key_type)?;
        Ok(self.value_of(a, key)?.0)
    }

    /// One key's value, with bounds. They are equal if the key is whole or the sketch is exact.
    pub fn get_bounds(&mut self, a: &View, key_type: &str, key: u64, confidence: f64) -> Result<Bounds> {
        let relative_error = self.relative_error(a.config.for_key(key_type)?, confidence)?;
        let (estimate, is_known) = self.value_of(a, key)?;
        Ok(Bounds::around(estimate, if is_known { 0.0 } else { self.key_error(a, relative_error)? }))
    }

    /// The kept keys with the bounds of their values, largest magnitude first.
    pub fn keys(&mut self, a: &View, confidence: f64) -> Result<Buffer<(u64, Bounds), H>> {
        let relative_error = self.relative_error(a.config, confidence)?;
        if !a.skimmed && !a.is_exact() {
            return Err(Error::NoKeptKeys);
        }
        let error = if a.kept.partial.is_empty() { 0.0 } else { self.key_error(a, relative_error)? };
        let mut keys = collect(a.kept.keys.iter().map(|&key| (key, Bounds::exactly(0.0))), self.host);
        for (key, bounds) in &mut keys {
            let (estimate, is_known) = self.value_of(a, *key)?;
            *bounds = Bounds::around(estimate, if is_known { 0.0 } else { error });
            self.host.check_interrupts();
        }
        keys.sort_unstable_by_key(|&(key, bounds)| (!bounds.estimate.abs().to_bits(), key as i64));
        Ok(keys)
    }

    /// The estimate, and whether it is exact.
    #[inline(always)]
    fn value_of(&mut self, a: &View, key: u64) -> Result<(f64, bool)> {
        let index = a.kept.keys.binary_search(&key).ok();
        let mut units = index.map_or(0.0, |index| a.kept.values[index]);
        let is_known = a.is_exact() || index.is_some_and(|index| !a.kept.is_partial(index));
        if !is_known {
            let mut rows = self.spaces[0].hash_rows(a, a.config, &[Entry { key, value: 1.0 }]);
            let counted = median(a.config.shape(), |row| {
                rows.keys_to_hash.row(row).first().map(|placed| placed.value * rows.counted.cell(row, placed.bucket))
            });
            units += counted.unwrap_or(0.0);
        }
        Ok((finite_result("value", units / a.scale.units_in_one())?, is_known))
    }

    /// The error in a value that is read from the counters. A hash row's variance is their squared norm over the width.
    fn key_error(&mut self, a: &View, relative_error: f64) -> Result<f64> {
        if relative_error.is_infinite() {
            return Ok(relative_error);
        }
        let norm = match a.counter_norm.and_then(|cached| cached.get()) {
            Some(&norm) => norm,
            None => self.norm_in_units(&View { kept: Kept::default(), ..*a })?,
        };
        a.counter_norm.inspect(|cached| _ = cached.set(norm));
        let hidden = a.rounding() * (a.config.shape().width() as f64).sqrt();
        Ok(((norm + hidden) * relative_error + a.rounding()) / a.scale.units_in_one())
    }
}
