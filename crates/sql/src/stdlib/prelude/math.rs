//! SQLite's mathematical functions, which its bundled build leaves out.

use crate::{Call, Datum, Item, Output, Result};

macro_rules! functions {
    ($($name:literal $arity:literal $body:expr;)*) => {
        pub(crate) const ITEMS: &[Item] = &[
            Item::Function("ceil", Some(1), |call| round(call, f64::ceil)),
            Item::Function("ceiling", Some(1), |call| round(call, f64::ceil)),
            Item::Function("floor", Some(1), |call| round(call, f64::floor)),
            Item::Function("trunc", Some(1), |call| round(call, f64::trunc)),
            $(Item::Function($name, Some($arity), |call| apply::<$arity>(call, $body)),)*
        ];
    };
}

functions! {
    "acos" 1 |[x]| x.acos();
    "acosh" 1 |[x]| x.acosh();
    "asin" 1 |[x]| x.asin();
    "asinh" 1 |[x]| x.asinh();
    "atan" 1 |[x]| x.atan();
    "atan2" 2 |[y, x]| y.atan2(x);
    "atanh" 1 |[x]| x.atanh();
    "cos" 1 |[x]| x.cos();
    "cosh" 1 |[x]| x.cosh();
    "degrees" 1 |[x]| x.to_degrees();
    "exp" 1 |[x]| x.exp();
    "ln" 1 |[x]| positive(x).ln();
    "log" 1 |[x]| positive(x).log10();
    "log" 2 |[base, x]| positive(x).ln() / positive(base.ln());
    "log10" 1 |[x]| positive(x).log10();
    "log2" 1 |[x]| positive(x).log2();
    "mod" 2 |[x, y]| x % y;
    "pi" 0 |[]| std::f64::consts::PI;
    "pow" 2 |[x, y]| x.powf(y);
    "power" 2 |[x, y]| x.powf(y);
    "radians" 1 |[x]| x.to_radians();
    "sin" 1 |[x]| x.sin();
    "sinh" 1 |[x]| x.sinh();
    "sqrt" 1 |[x]| x.sqrt();
    "tan" 1 |[x]| x.tan();
    "tanh" 1 |[x]| x.tanh();
}

/// SQLite turns NaN into NULL.
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// An argument as a number; `None` for NULL and for text that is not one.
pub(super) fn number(call: &Call<'_>, index: usize) -> Option<f64> {
    match call.numeric(index) {
        Datum::Int(int) => Some(int as f64),
        Datum::Real(real) => Some(real),
        _ => None,
    }
}

fn apply<'a, const N: usize>(call: &Call<'a>, body: fn([f64; N]) -> f64) -> Result<Output<'a>> {
    let numbers: [_; N] = std::array::from_fn(|index| number(call, index));
    Ok(numbers.iter().all(Option::is_some).then(|| body(numbers.map(Option::unwrap_or_default))).into())
}

fn round<'a>(call: &Call<'a>, body: fn(f64) -> f64) -> Result<Output<'a>> {
    Ok(match call.numeric(0) {
        Datum::Int(int) => int.into(),
        _ => number(call, 0).map(body).into(),
    })
}
