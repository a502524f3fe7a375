//! What is read from sysfs, debugfs and `/proc`, the rates that follow from it, and the names of perf events.

use std::fs;
use std::path::{Component, Path};
use std::time::{Duration, Instant};

use gpuscope_monitor::Monitor;
use gpuscope_monitor::metrics::Exporter;
use gpuscope_system::perf::{Catalog, parse_list};
use gpuscope_system::{Extras, Node};

/// The [files](crate::files) of a saved tree. At one named `sample` the tree is sampled, so that later ones give rates.
/// The text of that is a list of perf events.
pub fn sample(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    // That makes it a saved tree, for which this machine's own libraries are not asked.
    fs::write(folder.path().join("doctor.json"), "{}").unwrap();
    let (root, start, samples) = (Node::root(folder.path()), Instant::now(), std::sync::atomic::AtomicU64::new(0));
    let clock = move || start + Duration::from_secs(samples.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    let mut monitor = Monitor::with_clock(&root, Extras { galcore_load: true, ..Extras::default() }, clock);
    let (mut exporter, mut has_found) = (Exporter::new(true), false);
    for (name, content) in crate::files(input) {
        if name != "sample" {
            _ = add_file(folder.path(), Path::new(name), content);
            continue;
        }
        let (snapshot, catalog) = (monitor.sample(), Catalog::new(&root));
        exporter.render(&snapshot);
        let selectors = parse_list(String::from_utf8_lossy(content).trim()).unwrap_or_default();
        let resolved = selectors.iter().filter(|selector| catalog.resolve(selector).is_ok()).count();
        has_found |= !snapshot.devices.is_empty() | (catalog.all().len().min(resolved) > 0);
    }
    has_found
}

fn add_file(root: &Path, name: &Path, content: &[u8]) -> Option<()> {
    let is_link = |part: Component| part.as_os_str() == "fd";
    // Nothing is written outside the tree: not above it, and not through a link.
    name.components().all(|part| matches!(part, Component::Normal(_)) && !is_link(part)).then_some(())?;
    let path = root.join(name);
    let folder = path.parent().filter(|folder| folder.starts_with(root))?;
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, content)).ok()?;
    if name.parent()?.ends_with("fdinfo") {
        let descriptors = folder.with_file_name("fd");
        fs::create_dir_all(&descriptors).ok()?;
        std::os::unix::fs::symlink("/dev/dri/renderD128", descriptors.join(name.file_name()?)).ok()?;
    }
    Some(())
}
