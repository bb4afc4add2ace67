//! Random values. With a seed, they are the ones that Spark gives where all rows are in one partition.

use std::sync::{Mutex, PoisonError};

use datafusion::functions::string;
use deltaglass_core::{Result, bail};

use super::Library;
use super::hashes::murmur3;
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::common;
use crate::expr::spark::values::{Type, Value};

const LETTERS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn add(library: &mut Library) {
    library.build("rand|random(integral?)", |call| drawn(call, Type::Double, |draws| draws.double().into()));
    library.build("randn(integral?)", |call| drawn(call, Type::Double, |draws| draws.gaussian().into()));
    library.build("uniform(numeric, numeric, integral?)", uniform);
    library.build("randstr(int, integral?)", |call| {
        let Ok(length) = usize::try_from(call.constant(0)?.int()) else {
            bail!(Invalid, "a length cannot be negative.")
        };
        check_bytes(length.saturating_mul(8192))?;
        drawn(call, Type::String, move |draws| {
            let letter = |_| char::from(LETTERS[((draws.bits(32) as i32) % 62).unsigned_abs() as usize]);
            (0..length).map(letter).collect::<String>().into()
        })
    });
    library.build("uuid(bigint?)", |call| {
        if !call.args.is_empty() {
            bail!(Unsupported, "uuid with a seed is not supported.", hint = "Leave the seed out.");
        }
        Ok(Term::with_layout_cast(string::uuid().call(Vec::new()), Type::String))
    });
}

/// Returns `None` for a function that draws nothing.
pub fn is_seeded(name: &str, arguments: usize) -> Option<bool> {
    let unseeded = match name {
        "rand" | "random" | "randn" | "uuid" => 0,
        "randstr" => 1,
        "uniform" => 2,
        _ => return None,
    };
    Some(arguments > unseeded)
}

fn uniform(call: Call) -> Result<Term> {
    let kind = match [call.kind(0), call.kind(1)] {
        bounds if bounds.contains(&Type::Float) && !bounds.contains(&Type::Double) => Type::Float,
        [whole, decimal @ Type::Decimal(..)] | [decimal @ Type::Decimal(..), whole] if whole.is_integral() => decimal,
        bounds => common(&bounds)?,
    };
    let [low, high] = [0, 1].map(|at| call.args[at].clone().cast(&Type::Double)?.required_constant("a bound"));
    let (low, high) = (low?, high?);
    if low.is_null() || high.is_null() {
        return Term::null(kind);
    }
    let draw = move |draws: &mut Draws| (low.float() + (high.float() - low.float()) * draws.double()).into();
    drawn(call, Type::Double, draw)?.cast(&kind)
}

/// The seed is the last argument, if there is one.
fn drawn(call: Call, result: Type, draw: impl Fn(&mut Draws) -> Value + Send + Sync + 'static) -> Result<Term> {
    let seed = match is_seeded(&call.name, call.args.len()) {
        Some(true) => call.constant(call.args.len() - 1)?.int(),
        _ => fastrand::i64(..),
    };
    let draws = Mutex::new(Draws::new(seed));
    call.volatile(result, move || draw(&mut draws.lock().unwrap_or_else(PoisonError::into_inner)))
}

/// Marsaglia's xorshift, which Spark draws from.
struct Draws {
    state: u64,
    spare_gaussian: Option<f64>,
}

impl Draws {
    fn new(seed: i64) -> Self {
        let low = murmur3(&seed.to_be_bytes(), 0x3c07_4a61);
        let high = murmur3(&seed.to_be_bytes(), low);
        Self { state: (high << 32) | (low & u64::from(u32::MAX)), spare_gaussian: None }
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    fn double(&mut self) -> f64 {
        double_of(|count| self.bits(count))
    }

    /// Marsaglia's polar method gives two values at a time.
    fn gaussian(&mut self) -> f64 {
        if let Some(spare) = self.spare_gaussian.take() {
            return spare;
        }
        loop {
            let [x, y] = [self.double(), self.double()].map(|unit| 2.0 * unit - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                let factor = (-2.0 * square.ln() / square).sqrt();
                self.spare_gaussian = Some(y * factor);
                return x * factor;
            }
        }
    }
}

fn double_of(mut bits: impl FnMut(u32) -> u64) -> f64 {
    ((bits(26) << 27) + bits(27)) as f64 / (1_u64 << 53) as f64
}

/// The congruential generator that Java's documentation specifies.
pub struct JavaRandom(u64);

impl JavaRandom {
    const FACTOR: u64 = 0x5_deec_e66d;

    pub fn new(seed: u64) -> Self {
        Self(seed ^ Self::FACTOR)
    }

    pub fn double(&mut self) -> f64 {
        double_of(|count| {
            self.0 = self.0.wrapping_mul(Self::FACTOR).wrapping_add(11) & ((1 << 48) - 1);
            self.0 >> (48 - count)
        })
    }
}
