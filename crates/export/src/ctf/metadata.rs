//! The description of a trace, in CTF 1.8's language, with the packets and headers that LTTng-UST has.

use std::fmt::Write;

use gpuscope_analysis::values::Hex;
use gpuscope_trace::Host;

use super::events::CLASSES;

/// `offset` is the Unix time of the clock's zero.
pub fn text(uuid: [u8; 16], host: Option<&Host>, offset: i64) -> String {
    let hex = |bytes: &[u8]| Hex(bytes).to_string();
    let uuid = [&uuid[..4], &uuid[4..6], &uuid[6..8], &uuid[8..10], &uuid[10..]].map(hex).join("-");
    // Trace Compass takes traces whose clocks have one uuid to be of one machine, and LTTng gives the boot id.
    let boot_id = host.and_then(|host| host.boot_id.as_deref()).filter(|id| is_uuid(id));
    let offset = match offset {
        0.. => format!("offset = {offset};"),
        _ => format!("offset_s = {}; offset = {};", offset.div_euclid(1_000_000_000), offset.rem_euclid(1_000_000_000)),
    };
    let mut text = format!(
        include_str!("metadata.tsdl"),
        uuid = uuid,
        hostname = host_name(host),
        version = env!("CARGO_PKG_VERSION"),
        clock_uuid = boot_id.map(|id| format!("uuid = \"{id}\";")).unwrap_or_default(),
        offset = offset,
    );
    for (id, class) in CLASSES.iter().enumerate() {
        _ = writeln!(text, "\nevent {{\n\tname = \"gpuscope:{}\";\n\tid = {id};\n\tstream_id = 0;", class.name);
        text += "\tloglevel = 13;\n\tfields := struct {\n";
        class.fields.iter().for_each(|(kind, name)| _ = writeln!(text, "\t\t{kind} _{name};"));
        text += "\t};\n};\n";
    }
    text
}

/// With only what a host's name may hold, which is safe in the metadata and as a folder's name.
pub fn host_name(host: Option<&Host>) -> String {
    let name = host.map(|host| host.name.trim_start_matches('.')).filter(|name| !name.is_empty()).unwrap_or("unknown");
    name.chars().take(100).map(|c| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' }).collect()
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
