//! What we assume of CUPTI and CUDA, against NVIDIA's headers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use gpuscope_api::Target;
use gpuscope_api::cuda::signatures::{self, Field};
use gpuscope_api::cuda::{self, cupti};

use super::*;

/// What CUDA 11.8 and 12 do not have yet, and the probe does without.
const LATER: [(u32, &str); 4] = [
    (12, "CUPTI_CB_DOMAIN_STATE"),
    (12, "CUPTI_CBID_STATE_FATAL_ERROR"),
    (12, "CUpti_StateData"),
    (13, "CUpti_SubscriberParams"),
];
/// The version of each record in CUDA 11.8.
const FIRST_VERSIONS: [(&str, u32); 5] = [
    ("CUpti_ActivityKernel", 8),
    ("CUpti_ActivityMemcpy", 5),
    ("CUpti_ActivityMemcpyPtoP", 4),
    ("CUpti_ActivityMemset", 4),
    ("CUpti_ActivityUnifiedMemoryCounter", 2),
];

/// Every word in the headers, as the compiler sees them.
fn words(release: u32) -> Vec<String> {
    let text = compiler(release, "", "-E").succeeded();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let words = lines.flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

fn compiler(release: u32, code: &str, mode: &str) -> Ran {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("check.c"), format!("#include <stddef.h>\n#include <cupti.h>\n{code}")).unwrap();
    sandbox.run(&["cc", mode, "-isystem", wheels(release).join("include").to_str().unwrap(), "check.c"])
}

fn member(name: &str, member: &str, Field { offset, width }: Field) -> String {
    let holds = format!("offsetof({name}, {member}) == {offset} && sizeof((({name} *)0)->{member}) == {width}");
    format!("_Static_assert({holds}, \"{name}.{member}\");\n")
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn every_constant_and_offset_is_that_of_the_headers() {
    let mut unseen = BTreeSet::from_iter(signatures::keys());
    for release in RELEASES {
        let (words, mut code) = (BTreeSet::from_iter(words(release)), String::new());
        let has = |name: &str| LATER.iter().all(|&(since, later)| later != name || release >= since);
        for (name, value) in cupti::CONSTANTS.iter().filter(|(name, _)| has(name)) {
            writeln!(code, "_Static_assert({name} == {value}, \"{name}\");").unwrap();
        }
        let (first, last) = (cupti::VERSIONS.start, cupti::VERSIONS.end);
        writeln!(code, "_Static_assert(CUPTI_API_VERSION >= {first} && CUPTI_API_VERSION < {last}, \"\");").unwrap();
        for id in ["CUPTI_DRIVER_TRACE_CBID_SIZE", "CUPTI_RUNTIME_TRACE_CBID_SIZE"] {
            writeln!(code, "_Static_assert({id} <= {}, \"{id}\");", cuda::FUNCTIONS / 2).unwrap();
        }
        for layout in cupti::LAYOUTS.iter().filter(|layout| has(layout.name)) {
            let names: Vec<_> = match FIRST_VERSIONS.iter().find(|(name, _)| *name == layout.name) {
                Some(&(name, first)) => {
                    (first..99).map(|it| format!("{name}{it}")).filter(|it| words.contains(it)).collect()
                }
                None => vec![layout.name.into()],
            };
            assert!(!names.is_empty(), "{}", layout.name);
            for name in names {
                // We fill in two of them ourselves.
                let relation = if name.ends_with("Params") || name.ends_with("Config") { "==" } else { ">=" };
                writeln!(code, "_Static_assert(sizeof({name}) {relation} {}, \"{name}\");", layout.bytes).unwrap();
                assert!(layout.members.iter().all(|(_, field)| field.offset + field.width <= layout.bytes));
                code.extend(layout.members.iter().map(|&(it, field)| member(&name, it, field)));
            }
        }
        for function in words.iter().filter_map(|word| word.strip_suffix("_params")) {
            let (name, description) = (format!("{function}_params"), cuda::describe(function));
            unseen.remove(signatures::key(function));
            for (parameter, &field) in description.function.parameters.iter().zip(&description.fields) {
                let is_renamed = (function, parameter.name) == ("cuGraphLaunch_ptsz", "hGraph");
                code += &member(&name, if is_renamed { "hGraphExec" } else { parameter.name }, field);
                if let Target::Output(_) = parameter.target {
                    writeln!(code, "_Static_assert(sizeof(*(({name} *)0)->{}) == 8, \"{name}\");", parameter.name)
                        .unwrap();
                }
                let (Target::Struct(members), mut end) = (parameter.target, 0usize) else { continue };
                for &(it, element) in members {
                    let width = if element.1 == gpuscope_api::Width::Bits32 { 4 } else { 8 };
                    let offset = end.next_multiple_of(width);
                    code += &member(parameter.type_name.trim_end_matches('*'), it, Field { offset, width });
                    end = offset + width;
                }
            }
        }
        assert!(code.lines().count() > 400);
        compiler(release, &code, "-fsyntax-only").succeeded();
    }
    assert_eq!(unseen, BTreeSet::new(), "these signatures are of no function");
    let wrong = member("CUpti_ActivityKernel8", "start", cupti::kernel::END);
    compiler(12, &wrong, "-fsyntax-only").failed(1, "CUpti_ActivityKernel8.start");
}

#[test]
#[ignore = "needs CUDA's headers; scripts/test runs it"]
fn the_status_names_are_those_of_the_headers() {
    let mut generated = String::from(
        "// Generated from the headers of CUDA 11.8 to 13, by the test `cuda::headers` when GPUSCOPE_TEST_UPDATE is set.\n",
    );
    let words = RELEASES.map(words).concat();
    // A name is followed by its value only where it is defined.
    let values = |prefixes: &[&str]| {
        let pairs = words.windows(2).filter(|pair| prefixes.iter().any(|prefix| pair[0].starts_with(prefix)));
        BTreeMap::from_iter(pairs.filter_map(|pair| Some((pair[1].parse::<i64>().ok()?, pair[0].as_str()))))
    };
    for (name, prefixes) in [("DRIVER", ["CUDA_SUCCESS", "CUDA_ERROR_"]), ("RUNTIME", ["cudaSuccess", "cudaError"])] {
        let values = values(&prefixes);
        assert!(values.len() > 80 && values[&cuda::NOT_READY.into()].to_lowercase().ends_with("ready"));
        let rows = String::from_iter(values.iter().map(|(value, name)| format!("    ({name:?}, {value}),\n")));
        write!(generated, "\npub const {name}: &[(&str, i64)] = &[\n{rows}];\n").unwrap();
    }
    let path = source("../crates/api/src/generated/cuda.rs");
    if std::env::var_os("GPUSCOPE_TEST_UPDATE").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), generated);
    let kinds = gpuscope_api::enumeration(cuda::COPY_KINDS).unwrap().values;
    let code = String::from_iter(kinds.iter().map(|(name, value)| format!("_Static_assert({name} == {value}, \"\");")));
    compiler(13, &code, "-fsyntax-only").succeeded();
}
