//! The event syntax of `perf stat -e`, as text. What the names mean is the catalog's business.

/// `p`, `P` and `W` ask for precise samples and weak groups, and change nothing here.
const MODIFIERS: &str = "ukhGHIpPW";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Modifiers(pub String);

impl Modifiers {
    fn parse(letters: &str) -> Option<Self> {
        letters.chars().all(|letter| MODIFIERS.contains(letter)).then(|| Self(letters.into()))
    }

    pub fn has_any(&self, letters: &str) -> bool {
        self.0.contains(|letter| letters.contains(letter))
    }

    pub fn with(&self, letter: char) -> Self {
        Self(format!("{}{letter}", self.0))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Form {
    Name(String),
    /// `pmu/terms/`
    OnPmu(String, String),
    /// `system:event`
    Tracepoint(String, String),
}

/// One entry of a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector {
    /// As it was typed.
    pub text: String,
    /// It is in braces with the one before, and so should be counted at the same times.
    pub joins_group: bool,
    pub(super) form: Form,
    pub(super) modifiers: Modifiers,
}

pub fn parse_list(list: &str) -> Result<Vec<Selector>, String> {
    let mut selectors = Vec::new();
    for item in split(list)? {
        let Some(group) = item.strip_prefix('{') else {
            selectors.push(parse(item)?);
            continue;
        };
        let (members, letters) = group.rsplit_once('}').unwrap_or((group, ""));
        let shared = modifiers(letters.strip_prefix(':').unwrap_or(letters), item)?;
        for (index, member) in split(members)?.into_iter().enumerate() {
            let mut selector = Selector { joins_group: index > 0, ..parse(member)? };
            selector.modifiers.0.push_str(&shared.0);
            selector.text.push_str(letters);
            selectors.push(selector);
        }
    }
    Ok(selectors)
}

/// At the commas that are outside slashes and braces.
fn split(list: &str) -> Result<Vec<&str>, String> {
    let (mut in_terms, mut depth) = (false, 0);
    let mut is_separator = |character| {
        in_terms ^= character == '/';
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && !in_terms && depth == 0
    };
    let items: Vec<_> = list.split(&mut is_separator).map(str::trim).collect();
    match (in_terms, depth) {
        (true, _) if list.contains("gpu-time/") => Err("give gpu-time, which has a row for each engine".into()),
        (true, _) => Err("a closing slash is missing; a PMU's event is written as in i915/rcs0-busy/".into()),
        (_, 0) if items.contains(&"") => Err("an event's name is missing".into()),
        (_, 0) => Ok(items),
        _ => Err("the braces do not match".into()),
    }
}

fn parse(text: &str) -> Result<Selector, String> {
    let (form, letters) = match (text.splitn(3, '/').collect::<Vec<_>>().as_slice(), text.split_once(':')) {
        _ if text.contains(['{', '}']) => return Err("a group must be a whole entry, and cannot hold another".into()),
        (&[pmu, terms, letters], _) => (Form::OnPmu(pmu.into(), terms.into()), letters.trim_start_matches(':')),
        (_, None) => (Form::Name(text.into()), ""),
        (_, Some((name, letters))) if Modifiers::parse(letters).is_some() => (Form::Name(name.into()), letters),
        (_, Some((system, rest))) => {
            let (event, letters) = rest.split_once(':').unwrap_or((rest, ""));
            (Form::Tracepoint(system.into(), event.into()), letters)
        }
    };
    Ok(Selector { text: text.into(), joins_group: false, form, modifiers: modifiers(letters, text)? })
}

fn modifiers(letters: &str, text: &str) -> Result<Modifiers, String> {
    Modifiers::parse(letters).ok_or_else(|| format!("{text} ends in {letters}, but the modifiers are {MODIFIERS}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_within_slashes_and_braces_do_not_split() {
        let found = parse_list("cycles:u, {a,xe/ticks,gt=1/k}:h,sched:sched_switch").unwrap();
        let found: Vec<_> = found.into_iter().map(|one| (one.form, one.modifiers.0, one.joins_group)).collect();
        let expected = [
            (Form::Name("cycles".into()), "u".into(), false),
            (Form::Name("a".into()), "h".into(), false),
            (Form::OnPmu("xe".into(), "ticks,gt=1".into()), "kh".into(), true),
            (Form::Tracepoint("sched".into(), "sched_switch".into()), String::new(), false),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [("i915/rcs0-busy", "slash"), ("a,,b", "missing"), ("", "missing"), ("{a,b", "braces")];
        for (list, fault) in cases.into_iter().chain([("a/b/z", "modifiers"), ("{a,{b}}", "group"), ("x{a}", "group")])
        {
            assert!(parse_list(list).unwrap_err().contains(fault), "{list}");
        }
    }
}
