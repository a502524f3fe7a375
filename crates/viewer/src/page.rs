//! The files of `page/`, as they were when the binary was built.

use crate::Reply;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

pub fn file(route: &str) -> Option<Reply> {
    let wanted = if route.is_empty() { "index.html" } else { route };
    let &(name, body) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(Reply { content_type, body: body.into() })
}
