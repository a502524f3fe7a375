//! Numbers for people: three significant digits, and a unit.

pub const UNKNOWN: &str = "-";

pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn plural(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') || noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

pub fn time(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "µs", "ms", "s"])
}

/// A difference, with its sign.
pub fn growth(ns: i64) -> String {
    format!("{}{}", if ns < 0 { "-" } else { "+" }, time(ns.unsigned_abs()))
}

/// In powers of 1000, so that bytes over time gives the bandwidth shown.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes, 1000.0, &["B", "kB", "MB", "GB", "TB", "PB"])
}

/// In powers of 1024, as memory is built and as vendors' tools show it.
pub fn memory(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

/// Never rounds to all or nothing.
pub fn percent(part: u64, whole: u64) -> Option<String> {
    let percent = part as f64 * 100.0 / whole as f64;
    (whole > 0).then(|| match format!("{percent:.0}%") {
        rounded if rounded == "0%" && part > 0 => "<1%".into(),
        rounded if rounded == "100%" && part < whole => ">99%".into(),
        rounded => rounded,
    })
}

pub fn or_unknown<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| UNKNOWN.into(), show)
}

pub fn scaled(number: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let times = [0, 999, 1000, 9_996, 99_960, 999_600, 7_200_000_000_000].map(time);
        assert_eq!(times, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "1.00 ms", "7200 s"]);
        assert_eq!([999, 1000, 1_234_567].map(count), ["999", "1,000", "1,234,567"]);
    }

    #[test]
    fn a_share_is_all_or_nothing_only_if_it_is() {
        let shares = [0, 1, 500, 999, 1000].map(|part| percent(part, 1000).unwrap());
        assert_eq!((shares, percent(0, 0)), (["0%", "<1%", "50%", ">99%", "100%"].map(String::from), None));
    }
}
