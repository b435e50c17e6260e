//! Functions on text and bytes.

use std::rc::Rc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use regex::{NoExpand, Regex, RegexBuilder};

use crate::error::bail;
use crate::{Call, Datum, Error, Item, Output, Result};

pub(crate) const ITEMS: &[Item] = &[
    Item::Function("base64_decode", Some(1), base64_decode),
    Item::Function("base64_encode", Some(1), base64_encode),
    Item::Function("demangle", Some(1), |call| Ok(call.text(0)?.and_then(|name| demangle(&name)).into())),
    Item::Function("hash", None, hash),
    Item::Function("regexp", Some(2), regexp),
    Item::Function("regexp", Some(3), regexp),
    Item::Function("regexp_extract", Some(2), regexp_extract),
    Item::Function("regexp_replace_simple", Some(3), regexp_replace_simple),
    Item::Function("reverse", Some(1), |call| {
        Ok(call.text(0)?.map(|text| text.chars().rev().collect::<String>()).into())
    }),
    Item::Function("str_split", Some(3), str_split),
    Item::Function("unhex", Some(1), unhex),
];

fn base64_encode<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    match call.get(0) {
        Datum::Null => Ok(Output::NULL),
        Datum::Blob(bytes) => Ok(BASE64_STANDARD.encode(bytes).into()),
        _ => Err(call.mistyped(0, "BYTES")),
    }
}

fn base64_decode<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let decode = |text: &str| {
        BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=').replace('-', "+").replace('_', "/"))
    };
    let bytes = call.to_text(0).map(|text| decode(&text)).transpose();
    Ok(bytes.map_err(|error| Error::new(format!("base64_decode: {error}")))?.into())
}

fn demangle(name: &str) -> Option<String> {
    Some(droidperf_symbols::demangle(name)).filter(|readable| readable != name).map(Into::into)
}

/// 64-bit FNV-1a, which users' stored hashes depend on.
fn hash<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let mix = |hash: u64, bytes: &[u8]| {
        bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    };
    let hash = (0..call.count()).try_fold(0xcbf2_9ce4_8422_2325, |hash, index| match call.get(index) {
        Datum::Int(int) => Ok(mix(hash, &int.to_le_bytes())),
        Datum::Text(text) => Ok(mix(hash, text.as_bytes())),
        _ => Err(call.mistyped(index, "LONG or STRING")),
    })?;
    Ok((hash as i64).into())
}

fn str_split<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let Some(separator) = call.text(1)?.filter(|separator| !separator.is_empty()) else {
        bail!("str_split: the separator must not be empty");
    };
    let Some(index) = call.int(2)?.and_then(|index| usize::try_from(index).ok()) else {
        bail!("str_split: the index must be 0 or more");
    };
    let Datum::Text(text) = call.get(0) else { return Ok(Output::NULL) };
    Ok(text.split(&*separator).nth(index).map(str::to_owned).into())
}

fn unhex<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let Some(text) = call.text(0)? else { return Ok(Output::NULL) };
    let digits =
        ["0x", "0X"].iter().find_map(|prefix| text.trim().strip_prefix(prefix)).unwrap_or(text.trim());
    // Kernel addresses have the top bit set, and come out negative as they do in `args`.
    match i64::from_str_radix(digits, 16).or_else(|_| u64::from_str_radix(digits, 16).map(|bits| bits as i64))
    {
        Ok(int) => Ok(int.into()),
        Err(_) => bail!("unhex: '{text}' is not a 64-bit hexadecimal number"),
    }
}

/// The last pattern compiled, for one that is not a constant of its statement but seldom changes.
#[derive(Default)]
struct LastPattern(std::cell::RefCell<Option<(bool, Rc<Regex>)>>);

fn pattern<const IGNORE_CASE: bool>(call: &Call<'_>, index: usize) -> Result<Option<Rc<Regex>>> {
    struct Compiled<const IGNORE_CASE: bool>(Option<Rc<Regex>>);
    let compile = || {
        let Some(pattern) = call.to_text(index) else { return Ok(Compiled::<IGNORE_CASE>(None)) };
        let last = call.context.cached(LastPattern::default);
        let known = last
            .0
            .take()
            .filter(|(ignore_case, regex)| *ignore_case == IGNORE_CASE && regex.as_str() == pattern);
        let build = || RegexBuilder::new(&pattern).case_insensitive(IGNORE_CASE).build().map(Rc::new);
        let regex = known
            .map_or_else(build, |(_, regex)| Ok(regex))
            .map_err(|error| Error::new(error.to_string()))?;
        last.0.replace(Some((IGNORE_CASE, regex.clone())));
        Ok(Compiled(Some(regex)))
    };
    Ok(call.derived(index, compile)?.0.clone())
}

fn regexp<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let Some(flags) = (if call.count() == 3 { call.to_text(2) } else { Some("".into()) }) else {
        return Ok(Output::NULL);
    };
    if let Some(flag) = flags.chars().find(|flag| !matches!(flag, 'i' | 'c')) {
        bail!("regexp: the flags are i and c, not {flag}");
    }
    let regex = if flags.ends_with('i') { pattern::<true>(call, 0) } else { pattern::<false>(call, 0) }?;
    Ok(regex.zip(call.to_text(1)).map(|(regex, text)| regex.is_match(&text)).into())
}

fn regexp_extract<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let Some((regex, text)) = pattern::<false>(call, 1)?.zip(call.to_text(0)) else {
        return Ok(Output::NULL);
    };
    let Some(groups) = regex.captures(&text) else { return Ok(Output::NULL) };
    if groups.len() > 2 {
        bail!("regexp_extract: the pattern has more than one group");
    }
    Ok(groups
        .get(1)
        .filter(|group| !group.is_empty())
        .map_or(&groups[0], |group| group.as_str())
        .to_owned()
        .into())
}

fn regexp_replace_simple<'a>(call: &Call<'a>) -> Result<Output<'a>> {
    let all = pattern::<false>(call, 1)?.zip(call.to_text(0)).zip(call.to_text(2));
    Ok(all
        .map(|((regex, text), replacement)| regex.replace_all(&text, NoExpand(&replacement)).into_owned())
        .into())
}
